// Programs that pause for different reasons.
using System;

class Entry { public Entry Next = null; public long Value = 1; }

static class Pauses
{
    public static Entry[] Kept;
    public static object Latest;

    // Each entry lives while `slots` others are made.
    static void Rotate(int slots, int count)
    {
        Kept = new Entry[slots];
        for (int i = 0; i < count; i++) {
            Kept[i % slots] = new Entry();  // the entries
            Latest = new byte[24];
        }
    }

    static void Main(string[] args)
    {
        int scale = int.Parse(args[1]);
        if (args[0] == "collect") {
            Rotate(200000, 200000);
            for (int i = 0; i < scale; i++) GC.Collect();
        } else if (args[0] == "short") {
            Rotate(50000, scale * 100000);
        } else {
            Rotate(3000000, scale * 100000);
        }
    }
}
