// Objects whose contents and waste are known, and a heap that spikes and recovers.
using System;
using System.Collections.Generic;
using System.IO;
using System.Text;
using System.Threading;

enum Stage { Draft, Paid = 7 }

class Order
{
    public int Number { get; set; }
    public uint Serial = 4000000000;
    public long Balance = -5;
    public double Weight = 1.5;
    public decimal Price = 19.99m;
    public bool Gift = true;
    public Stage Stage = Stage.Paid;
    public DateTime Placed = new DateTime(2020, 2, 29, 13, 14, 15, DateTimeKind.Utc);
    public string Note = "secret \u001b[2J caf\u00e9";
    public object Nothing = null;
    public List<int> Sizes = new List<int> { 3, 4, 5 };
    public Dictionary<string, int> Stock = new Dictionary<string, int> { { "a", 1 }, { "b", 2 } };
}

class Burst { public byte[] Bytes = new byte[4000]; }

static class Contents
{
    public static Order Latest;
    public static string[] Cities = new string[1000];
    public static int[][] Rows = new int[100][];
    public static List<long> Roomy;
    public static Dictionary<int, int> Table;
    public static StringBuilder Builder;
    public static MemoryStream Stream;
    public static List<int>[] Empty = new List<int>[500];
    public static long[] Sparse;
    public static object[] Boxes = new object[2000];
    public static List<Burst> Bursts;

    static void Fill()
    {
        Latest = new Order { Number = 42 };  // the order
        Latest.Stock.Remove("a");
        for (int i = 0; i < Cities.Length; i++) Cities[i] = new string('z', 21);  // the cities
        for (int i = 0; i < Rows.Length; i++) Rows[i] = new[] { 1, 2, 3, 4 };
        Roomy = new List<long>(10000) { 1, 2, 3 };
        Table = new Dictionary<int, int>(1103) { { 1, 1 } };
        Builder = new StringBuilder(5000).Append("abc");
        Stream = new MemoryStream(9000);
        Stream.WriteByte(1);
        for (int i = 0; i < Empty.Length; i++) Empty[i] = new List<int>();
        Sparse = new long[50000];
        Sparse[7] = 1;
        for (int i = 0; i < Boxes.Length; i++) Boxes[i] = (long)i;
    }

    static void Spike()
    {
        Bursts = new List<Burst>();
        for (int i = 0; i < 20000; i++) {
            Bursts.Add(new Burst());
            if (i % 200 == 0) Thread.Sleep(5);
        }
        Console.WriteLine("at the top");
        Console.ReadLine();
        Bursts.Clear();
    }

    static void Main(string[] args)
    {
        if (args.Length == 0) Fill(); else Spike();
    }
}
