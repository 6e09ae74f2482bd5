// Healthy: a new delegate for each call of a library. Mono keeps a little of each for any profiler.
using System;
using System.Runtime.InteropServices;

class Sorter {
    delegate int Comparison(IntPtr one, IntPtr other);
    [DllImport("libc")] static extern void qsort(short[] items, IntPtr count, IntPtr size, Comparison compare);

    readonly short[] items = new short[2000];
    int Compare(IntPtr one, IntPtr other) => Marshal.ReadInt16(one) - Marshal.ReadInt16(other);
    public void Sort() => qsort(items, (IntPtr) 4, (IntPtr) 2, Compare);
}

static class HealthyCallbacks {
    static void Main() => Case.Rounds(_ => {
        for (int i = 0; i < 20; i++) new Sorter().Sort();
    });
}
