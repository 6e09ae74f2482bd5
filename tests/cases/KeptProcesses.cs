// A list keeps each child process, and so the pipe of its output.
// Cause: managed children Bake
using System.Collections.Generic;
using System.Diagnostics;

static class KeptProcesses {
    static readonly List<Process> children = new List<Process>();

    static void Bake(int asset) {
        var child = Process.Start(new ProcessStartInfo("echo", "asset" + asset) { UseShellExecute = false, RedirectStandardOutput = true });
        children.Add(child);
        Case.Sink = child.StandardOutput.ReadToEnd();
        child.WaitForExit();
        if (!Case.Fixed) return;
        children.Remove(child);
        child.StandardOutput.Dispose();
        child.Dispose();
    }
    static void Main() => Case.Rounds(Bake, rounds: 150);
}
