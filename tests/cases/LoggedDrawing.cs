// One method makes two mistakes. It leaves a trace listener behind, and caches images without bound.
// Cause: managed JobLog listeners
// Cause: managed Bitmap thumbnails
using System.Collections.Generic;
using System.Diagnostics;
using System.Drawing;

class JobLog : TraceListener {
    public readonly char[] Text = new char[1000];
    public override void Write(string text) {}
    public override void WriteLine(string text) {}
}

static class LoggedDrawing {
    static readonly Dictionary<int, Bitmap> thumbnails = new Dictionary<int, Bitmap>();

    static void Draw(int job) {
        var log = new JobLog();
        Trace.Listeners.Add(log);
        int key = Case.Fixed ? job % 4 : job;
        if (!thumbnails.ContainsKey(key)) thumbnails[key] = new Bitmap(128, 128);
        using (var graphics = Graphics.FromImage(thumbnails[key])) graphics.Clear(Color.Red);
        if (Case.Fixed) Trace.Listeners.Remove(log);
    }
    static void Main() => Case.Rounds(Draw);
}
