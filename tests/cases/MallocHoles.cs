// An import's row buffers are freed, but the small keys between them keep malloc's heap from shrinking.
// Cause: fragmentation KeepKey
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

static class MallocHoles {
    static readonly byte[] row = new byte[20000];
    static readonly List<IntPtr> rows = new List<IntPtr>(), keys = new List<IntPtr>();

    static void ReadRow() {
        rows.Add(Marshal.AllocHGlobal(row.Length));
        Marshal.Copy(row, 0, rows[rows.Count - 1], row.Length);
    }
    static void KeepKey() { keys.Add(Marshal.AllocHGlobal(2000)); }
    static void FreeRows() {
        rows.ForEach(Marshal.FreeHGlobal);
        rows.Clear();
    }
    static void Main() => Case.Rounds(round => {
        for (int i = 0; round == 40 && i < 4000; i++) {
            ReadRow();
            if (i % 10 == 0) KeepKey();
            if (Case.Fixed) FreeRows();
        }
        if (round == 60) FreeRows();
    });
}
