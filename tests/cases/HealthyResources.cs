// No leak: a native table is loaded at the start and a native cache is bounded; threads, handles and compiled code come and go.
using System;
using System.Collections.Generic;
using System.Linq.Expressions;
using System.Runtime.InteropServices;
using System.Threading;

static class HealthyResources {
    static readonly List<IntPtr> table = new List<IntPtr>();
    static readonly Queue<IntPtr> cache = new Queue<IntPtr>();

    static void Main() => Case.Rounds(round => {
        for (int i = 0; round < 40 && i < 10; i++) table.Add(Marshal.AllocHGlobal(30000));
        for (int i = 0; i < 10; i++) cache.Enqueue(Marshal.AllocHGlobal(10000));
        while (cache.Count > 600) Marshal.FreeHGlobal(cache.Dequeue());
        new Thread(() => Thread.Sleep(100)) { IsBackground = true }.Start();
        GCHandle.Alloc(new byte[100], GCHandleType.Pinned).Free();
        Expression<Func<int, int>> twice = number => number * 2;
        for (int i = 0; i < 5; i++) Case.Sink = twice.Compile()(round);
    });
}
