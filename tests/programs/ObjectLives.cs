// One object that moves, one that is pinned, and a hundred that die young.
using System;
using System.Runtime.InteropServices;
using System.Threading;

class Mover { public long Value = 1; }
class Mayfly { public long Value = 1; }
[StructLayout(LayoutKind.Sequential)] class Anchor { public long Value = 1; }

static class ObjectLives {
  static object kept;
  static GCHandle anchor;

  static void Allocate() {
    for (int i = 0; i < 100; i++) kept = new Mayfly();
    kept = new Mover();
    anchor = GCHandle.Alloc(new Anchor(), GCHandleType.Pinned);
  }

  static void Main() {
    // A thread of its own, so that no stale pointer stays on a stack.
    var thread = new Thread(Allocate);
    thread.Start();
    thread.Join();
    Thread.Sleep(100);
    GC.Collect(0);
    GC.KeepAlive(kept);
    Console.Write("0x{0:x}", anchor.AddrOfPinnedObject().ToInt64() - 16);
  }
}
