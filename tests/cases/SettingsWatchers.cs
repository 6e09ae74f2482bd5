// Each reload makes a FileSystemWatcher that is never disposed. The framework keeps each one, with a
// thread and a descriptor.
// Cause: managed Settings FileSystemWatcher
using System.IO;

class Settings {
    readonly FileSystemWatcher watcher;
    byte[] values = new byte[20000];

    public Settings(string folder) {
        watcher = new FileSystemWatcher(folder);
        watcher.Changed += (sender, change) => values = new byte[values.Length];
        watcher.EnableRaisingEvents = true;
    }

    public void Close() { if (Case.Fixed) watcher.Dispose(); }
}

static class SettingsWatchers {
    static Settings current;

    static void Main() {
        string folder = Directory.CreateDirectory("settings").FullName;
        Case.Rounds(round => {
            if (round % 6 != 0) return;
            current?.Close();
            current = new Settings(folder);
        });
    }
}
