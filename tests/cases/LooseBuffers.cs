// A SafeHandle frees its buffer, but only when the finalizer gets to it.
// Cause: undisposed SampleBuffer Capture
using System;
using System.Runtime.InteropServices;

class SampleBuffer : SafeHandle {
    public SampleBuffer(int bytes) : base(IntPtr.Zero, true) { SetHandle(Marshal.AllocHGlobal(bytes)); }
    public override bool IsInvalid => handle == IntPtr.Zero;
    protected override bool ReleaseHandle() { Marshal.FreeHGlobal(handle); return true; }
}

static class LooseBuffers {
    static void Capture() {
        var samples = new SampleBuffer(300000);
        if (Case.Fixed) samples.Dispose();
    }
    static void Main() => Case.Rounds(_ => { Capture(); Capture(); });
}
