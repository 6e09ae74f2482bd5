// A finalizer takes a lock that the main thread holds for the whole run, and native buffers wait behind it.
// Cause: finalizer_blocked Lease
using System;
using System.Runtime.InteropServices;

class Lease {
    public static readonly object Pool = new object();
    ~Lease() { if (!Case.Fixed) lock (Pool) { } }
}

class Frame {
    IntPtr pixels = Marshal.AllocHGlobal(1000);
    ~Frame() { Marshal.FreeHGlobal(pixels); }
}

static class LockedFinalizer {
    static void Main() {
        lock (Lease.Pool) Case.Rounds(round => {
            if (round == 5) Case.Sink = new Lease();
            for (int i = 0; i < 5; i++) Case.Sink = new Frame();
        });
    }
}
