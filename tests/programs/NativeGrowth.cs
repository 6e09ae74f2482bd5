// Small managed wrappers that own 128 MB of native memory between them.
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

class NativeBuffer {
  const int Size = 1 << 20;
  readonly IntPtr memory = Marshal.AllocHGlobal(Size);

  public NativeBuffer() {
    for (int offset = 0; offset < Size; offset += 4096) Marshal.WriteByte(memory, offset, 1);
  }
}

static class NativeGrowth {
  static readonly List<NativeBuffer> buffers = new List<NativeBuffer>();

  static void Main(string[] args) {
    bool collects = args.Length > 0;
    for (int i = 1; i <= 128; i++) {
      buffers.Add(new NativeBuffer());
      if (collects && i % 16 == 0) GC.Collect();
    }
  }
}
