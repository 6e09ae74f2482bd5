// Each job maps scratch memory through libc, and unmaps only its first half. Nothing managed is allocated.
// Cause: native RunJob
using System;
using System.Runtime.InteropServices;

static class Scratchpads {
    const int Bytes = 256 << 10;
    [DllImport("libc")] static extern IntPtr mmap(IntPtr start, IntPtr bytes, int protection, int flags, int file, IntPtr offset);
    [DllImport("libc")] static extern int munmap(IntPtr start, IntPtr bytes);

    static void RunJob() {
        var scratch = mmap(IntPtr.Zero, (IntPtr)Bytes, 3, 0x22, -1, IntPtr.Zero);
        for (int offset = 0; offset < Bytes; offset += 4096) Marshal.WriteByte(scratch, offset, 1);
        munmap(scratch, (IntPtr)(Case.Fixed ? Bytes : Bytes / 2));
    }
    static void Main() => Case.Rounds(_ => RunJob(), garbage: 0);
}
