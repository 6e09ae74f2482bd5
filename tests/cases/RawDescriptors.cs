// A probe opens a device through libc, and returns without closing it when there is nothing to read.
// Cause: descriptors Probe
using System.Runtime.InteropServices;

static class RawDescriptors {
    [DllImport("libc")] static extern int open(string path, int flags);
    [DllImport("libc")] static extern int close(int descriptor);
    static void Probe(bool isEmpty) {
        int device = open("/dev/null", 0);
        if (isEmpty && !Case.Fixed) return;
        close(device);
    }
    static void Main() => Case.Rounds(round => { Probe(round % 2 == 0); Probe(false); });
}
