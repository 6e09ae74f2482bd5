// Objects whose contents and waste are known, and a heap that spikes and recovers.
using System;
using System.Collections;
using System.Collections.Generic;
using System.IO;
using System.Linq;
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

// Each collection in a state in which its items do not start at the first slot, or are not its own.
class Shapes
{
    public ArrayList Synchronized = ArrayList.Synchronized(Letters());
    public ArrayList Nested = ArrayList.ReadOnly(ArrayList.FixedSize(ArrayList.Synchronized(Letters())));
    public ArrayList Adapter = ArrayList.Adapter(new List<string> { "a", "b", "c" });
    public ArrayList OverArray = ArrayList.Adapter(new[] { 1, 2, 3 }).GetRange(1, 2);
    public ArrayList Range = new ArrayList(Numerals(500)).GetRange(200, 100).GetRange(50, 2);
    public MemoryStream Slice = new MemoryStream(new byte[] { 9, 9, 9, 9, 1, 2, 3, 9, 9, 9 }, 4, 3);
    public MemoryStream Far = new MemoryStream(Counting(2 << 20), (2 << 20) - 256, 2);
    public MemoryStream Exposed = new MemoryStream(Counting(5000), 0, 16, true, true);
    public MemoryStream OverZeros = new MemoryStream(new byte[7000], 0, 16);
    public MemoryStream Closed = new MemoryStream(3000);
    public MemoryStream Forwarding = new ForwardingStream();
    public Queue<string> Queue = new Queue<string>(Numerals(500));
    public Stack<int> Stack = new Stack<int>(new[] { 1, 2, 3, 4 });
    public HashSet<int> Set = new HashSet<int> { 1, -2, 3 };
    public SortedList<int, string> Sorted = new SortedList<int, string> { { 2, "b" }, { 1, "a" } };
    public StringBuilder Text = new StringBuilder("abcd", 4).Append("ef");
    public NamedList Named = new NamedList();

    public Shapes()
    {
        Exposed.Close();
        Closed.WriteByte(1);
        Closed.Close();
        for (int i = 0; i < 300; i++) Queue.Enqueue(Queue.Dequeue());
        Stack.Pop();
        Set.Remove(1);
    }

    static ArrayList Letters() { return new ArrayList(3) { "a", "b", "c" }; }
    static string[] Numerals(int count) { return Array.ConvertAll(Enumerable.Range(0, count).ToArray(), i => "n" + i); }

    static byte[] Counting(int count)
    {
        var bytes = new byte[count];
        for (int i = 0; i < count; i++) bytes[i] = (byte)(i + 1);
        return bytes;
    }
}

class ForwardingStream : MemoryStream
{
    public byte[] Block = { 1, 2, 3 };
    public override long Length { get { return Block.Length; } }
}

class NamedList : List<int> { public string Name = "none yet"; }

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
    public static Shapes Odd;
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
        Odd = new Shapes();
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
