// zlib's deflateInit is called for each message, and deflateEnd never.
// Cause: native Compress libz
using System;
using System.Runtime.InteropServices;

static class Deflaters {
    const int StreamBytes = 112;
    [DllImport("libz.so.1")] static extern int deflateInit_(IntPtr stream, int level, string version, int size);
    [DllImport("libz.so.1")] static extern int deflateEnd(IntPtr stream);

    static void Compress() {
        var stream = Marshal.AllocHGlobal(StreamBytes);
        Marshal.Copy(new byte[StreamBytes], 0, stream, StreamBytes);
        if (deflateInit_(stream, 6, "1.2.11", StreamBytes) != 0) throw new InvalidOperationException();
        if (Case.Fixed) deflateEnd(stream);
        Marshal.FreeHGlobal(stream);
    }
    static void Main() => Case.Rounds(_ => Compress());
}
