// One action between two marks: of the first argument's Rows, a tenth stays.
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

class Setting { }
class Row { public long A = 1, B = 2; }
class Farewell { }

static class Marks
{
    [DllImport("__Internal", EntryPoint = "heap_buddy_mark")]
    static extern void Mark(string name);

    static readonly List<object> kept = new List<object>(100000);
    public static object Latest;

    static void Import(int rows)
    {
        for (int i = 0; i < rows; i++) {
            Latest = new Row();  // the rows
            if (i % 10 == 9) kept.Add(Latest);
        }
    }

    static void Main(string[] args)
    {
        bool marksItself = args.Length == 1;
        for (int i = 0; i < 300; i++) kept.Add(new Setting());
        Import(100);
        foreach (string name in new[] { "before", "after" }) {
            if (marksItself) {
                Mark(name);
            } else {
                Console.WriteLine(name);
                Console.ReadLine();
            }
            if (name == "before") Import(int.Parse(args[0]));
        }
        for (int i = 0; i < 200; i++) kept.Add(new Farewell());
    }
}
