// After mono/gtk-sharp#188: a getter takes one native reference too many, so images that went through it outlive their disposed wrappers.
// Cause: native Hover
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Threading;

static class G {
    [DllImport("libgdk_pixbuf-2.0.so.0")] public static extern IntPtr gdk_pixbuf_new(int space, bool alpha, int bits, int w, int h);
    [DllImport("libgdk_pixbuf-2.0.so.0")] public static extern void gdk_pixbuf_fill(IntPtr p, uint rgba);
    [DllImport("libgobject-2.0.so.0")] public static extern IntPtr g_object_ref(IntPtr p);
    [DllImport("libgobject-2.0.so.0")] public static extern void g_object_unref(IntPtr p);
}

class Picture : IDisposable {
    IntPtr handle;
    public Picture(IntPtr borrowed) { handle = G.g_object_ref(borrowed); }
    public void Dispose() { if (handle != IntPtr.Zero) G.g_object_unref(handle); handle = IntPtr.Zero; GC.SuppressFinalize(this); }
    ~Picture() { Dispose(); }
}

class Loader : IDisposable {
    public static bool ExtraRef;
    readonly IntPtr raw;
    public Loader(int side) {
        raw = G.gdk_pixbuf_new(0, true, 8, side, side);
        G.gdk_pixbuf_fill(raw, 0x336699ff);
    }
    public Picture Take() { return new Picture(raw); }
    public Picture Preview {
        get {
            var p = new Picture(raw);
            if (ExtraRef) G.g_object_ref(raw);
            return p;
        }
    }
    public void Dispose() { G.g_object_unref(raw); }
}

static class Pixbuf {
    static readonly LinkedList<Picture> thumbnails = new LinkedList<Picture>();
    static readonly Queue<Action> events = new Queue<Action>();
    static readonly Random rnd = new Random(10);

    static void Scroll() {
        using (var l = new Loader(rnd.Next(64, 128))) thumbnails.AddLast(l.Take());
        if (thumbnails.Count > 300) { thumbnails.First.Value.Dispose(); thumbnails.RemoveFirst(); }
    }
    static void Hover() {
        using (var l = new Loader(rnd.Next(64, 128)))
        using (var p = l.Preview) GC.KeepAlive("tooltip " + p.GetHashCode());
    }
    static void Layout() { var rows = new List<string>(); for (int i = 0; i < 100; i++) rows.Add("photo" + rnd.Next() + ".jpg"); rows.Sort(StringComparer.Ordinal); }

    static void Main() {
        Loader.ExtraRef = !Case.Fixed;
        for (int idle = 600; idle > 0;) {
            if (events.Count > 0) { events.Dequeue()(); continue; }
            Thread.Sleep(9); idle--;
            for (int n = rnd.Next(20); n > 0; n--) { int k = rnd.Next(25); events.Enqueue(k == 0 ? Hover : k < 14 ? (Action)Scroll : Layout); }
        }
    }
}
