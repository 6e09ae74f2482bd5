// version7.log and its dump were recorded from this program. tests/data/README.md says how.
using System;
using System.Collections.Generic;

class Kept { public string Name; }
class Dropped { public long Value; }

static class App
{
    static readonly List<Kept> kept = new List<Kept>();
    static Dropped latest;

    static void Main()
    {
        for (int round = 0; round < 6; round++) {
            for (int i = 0; i < 10; i++) kept.Add(new Kept { Name = "kept" });
            for (int i = 0; i < 100; i++) latest = new Dropped { Value = i };
            GC.Collect(round == 0 ? 0 : 1);
        }
        GC.KeepAlive(latest);
    }
}
