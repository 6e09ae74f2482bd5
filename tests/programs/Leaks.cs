// Leaks of known size, one for each way of being found. The first argument names the scenario.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.IO;
using System.Net;
using System.Net.Sockets;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

class Ticket { public byte[] Body = new byte[1000]; }
class Order { }
class OrderLine { }
class Listener { public void OnChanged() { } }
class Link { public Link Previous; }

static class Leaks {
    const int Rounds = 100;
    static readonly List<Ticket> left = new List<Ticket>(), right = new List<Ticket>();
    static readonly Queue<Ticket> recent = new Queue<Ticket>(), open = new Queue<Ticket>();
    static readonly List<object> kept = new List<object>();
    [ThreadStatic] static Stack<Ticket> perThread;
    static readonly ConcurrentDictionary<int, Order> byNumber = new ConcurrentDictionary<int, Order>();
    static event Action Changed;
    static Link last;
    public static object sink;

    static Ticket Issue() { return new Ticket(); } // line:issue

    // Time and work go together, whatever the machine's load does to the first.
    static void Work(Action<int> step, int rounds = Rounds) {
        for (int round = 0; round < rounds; round++) {
            step(round);
            for (int i = 0; i < 20; i++) {
                recent.Enqueue(new Ticket());
                if (recent.Count > 200) recent.Dequeue();
            }
            for (int i = 0; i < 1000; i++) sink = new byte[100];
            Thread.Sleep(3);
        }
    }

    static void Keep(int count) { for (int i = 0; i < count; i++) left.Add(Issue()); }

    static void Pause(string word) {
        Console.WriteLine(word);
        Console.ReadLine();
    }

    static async Task FetchAsync() {
        kept.Add(new OrderLine());
        await Task.Yield();
    }

    static IEnumerable<Order> Orders() { yield return new Order(); }

    static void Main(string[] arguments) {
        switch (arguments[0]) {
        case "healthy":
            Keep(1000);
            Work(_ => { });
            break;
        case "healthy-waits":
            Work(_ => { });
            Pause("idle");
            break;
        case "two-holders":
            Work(_ => { for (int i = 0; i < 30; i++) (i < 20 ? left : right).Add(Issue()); });
            break;
        case "shapes":
            perThread = new Stack<Ticket>();
            Work(_ => {
                for (int i = 0; i < 10; i++) {
                    Changed += new Listener().OnChanged; // line:subscribe
                    last = new Link { Previous = last };
                    perThread.Push(Issue());
                }
            });
            Changed();
            break;
        case "thin":
            Work(round => { for (int i = 0; i < 40; i++) Thin.Call(round * 40 + i, kept); });
            break;
        case "models-in-a-job":
        case "models-in-a-server":
            if (arguments[0] == "models-in-a-server") {
                var listener = new TcpListener(IPAddress.Loopback, 0);
                listener.Start();
                listener.BeginAcceptSocket(null, null);
            }
            Work(round => {
                for (int i = 0; i < 20; i++) Thin.Call(round * 20 + i, kept);
                kept.AddRange(new object[] { new Order(), new OrderLine(), new Listener(), new Link(), Issue(),
                                             new Version(), new Exception(), new int[9], new long[9], new char[9] });
            }, 300);
            break;
        case "entries-made-anew":
            Work(_ => { for (int i = 0; i < 35; i++) byNumber[byNumber.Count] = new Order(); }, 400);
            break;
        case "frees-blocks-at-end":
            var blocks = new IntPtr[1200];
            Work(round => blocks[round] = Marshal.AllocHGlobal(8000), blocks.Length);
            Array.ForEach(blocks, Marshal.FreeHGlobal);
            break;
        case "leaves-files-to-finalizers":
            Work(round => {
                File.OpenRead("/dev/null");
                if (round % 4 == 3) { GC.Collect(); GC.WaitForPendingFinalizers(); }
            });
            break;
        case "cleans-up":
            Work(_ => Keep(20));
            Pause("full");
            left.Clear();
            break;
        case "waits":
            Work(_ => Keep(20), 600);
            Pause("full");
            break;
        case "late":
            Work(round => { if (round % 20 == 0) GC.Collect(); }, 400);
            Work(_ => { Keep(1000); GC.Collect(); }, 8);
            Pause("full");
            break;
        case "after-the-last-major":
            for (int i = 0; i < 20000; i++) right.Add(new Ticket());
            Work(round => { if (round % 50 == 49) GC.Collect(); }, 300);
            Work(_ => { Keep(300); GC.Collect(0); }, 20);
            Pause("full");
            break;
        case "fills-a-block":
        case "filled-a-block":
            IntPtr block = Marshal.AllocHGlobal(64 << 20);
            Work(round => {
                int filled = arguments[0] == "fills-a-block" ? round : 200;
                for (int page = 0; page < filled * 20; page++) Marshal.WriteByte(block, page * 4096, 1);
            }, 200);
            break;
        case "fills-an-array":
            var array = new byte[64 << 20];
            kept.Add(array);
            Work(round => { for (int page = 0; page < round * 20; page++) array[page * 4096] = 1; }, 200);
            break;
        case "joins-late":
        case "passes-through":
            Work(_ => {
                for (int i = 0; i < 20; i++) {
                    open.Enqueue(Issue());
                    if (open.Count <= 700) continue;
                    Ticket closed = open.Dequeue();
                    if (arguments[0] == "joins-late" || left.Count < 500) left.Add(closed);
                }
            }, arguments[0] == "joins-late" ? Rounds : 2 * Rounds);
            break;
        case "generations":
            Work(round => {
                if (round % 10 == 5) GC.Collect();
                if (round % 35 == 0) {
                    left.Clear();
                    left.AddRange(right);
                    right.Clear();
                }
                for (int i = 0; i < 20; i++) right.Add(Issue());
            });
            break;
        case "local":
            var mine = new List<Ticket>();
            Work(round => {
                for (int i = 0; i < 20; i++) mine.Add(Issue());
                if (round % 10 == 9) GC.Collect();
            });
            break;
        case "names":
            FetchAsync().Wait();
            kept.AddRange(Orders());
            Work(_ => sink = new Listener(), 1);
            break;
        }
    }
}

// Gives each number below 4,096 a backtrace of its own.
static class Thin {
    public static void Call(int n, List<object> kept) { Pick(n, () => Second(n / 16, kept)); }
    static void Second(int n, List<object> kept) { Other(n, () => Make(n / 16, kept)); }
    static void Pick(int n, Action next) {
        switch (n % 16) {
        case 0: next(); break;
        case 1: next(); break;
        case 2: next(); break;
        case 3: next(); break;
        case 4: next(); break;
        case 5: next(); break;
        case 6: next(); break;
        case 7: next(); break;
        case 8: next(); break;
        case 9: next(); break;
        case 10: next(); break;
        case 11: next(); break;
        case 12: next(); break;
        case 13: next(); break;
        case 14: next(); break;
        case 15: next(); break;
        }
    }
    static void Other(int n, Action next) {
        switch (n % 16) {
        case 0: next(); break;
        case 1: next(); break;
        case 2: next(); break;
        case 3: next(); break;
        case 4: next(); break;
        case 5: next(); break;
        case 6: next(); break;
        case 7: next(); break;
        case 8: next(); break;
        case 9: next(); break;
        case 10: next(); break;
        case 11: next(); break;
        case 12: next(); break;
        case 13: next(); break;
        case 14: next(); break;
        case 15: next(); break;
        }
    }
    static void Make(int n, List<object> kept) {
        switch (n % 16) {
        case 0: kept.Add(new byte[200]); break;
        case 1: kept.Add(new byte[200]); break;
        case 2: kept.Add(new byte[200]); break;
        case 3: kept.Add(new byte[200]); break;
        case 4: kept.Add(new byte[200]); break;
        case 5: kept.Add(new byte[200]); break;
        case 6: kept.Add(new byte[200]); break;
        case 7: kept.Add(new byte[200]); break;
        case 8: kept.Add(new byte[200]); break;
        case 9: kept.Add(new byte[200]); break;
        case 10: kept.Add(new byte[200]); break;
        case 11: kept.Add(new byte[200]); break;
        case 12: kept.Add(new byte[200]); break;
        case 13: kept.Add(new byte[200]); break;
        case 14: kept.Add(new byte[200]); break;
        case 15: kept.Add(new byte[200]); break;
        }
    }
}
