// Uses HeapBuddy.dll: Assertions.exe SCENARIO [ROUNDS]. Each check prints its name and its outcome,
// which must be the same in every round.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;
using HeapBuddy;

class Item { public Item Next; public void Handle() { } }
class Owner { public readonly List<Item> Items = new List<Item>(); }
class Local { }

// It is slow, so the assertion finds it already running.
class Releaser {
    ~Releaser() {
        Thread.Sleep(15);
        Assertions.Registry.Remove(1);
    }
}

static class Assertions {
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;

    public static readonly Dictionary<int, Item> Registry = new Dictionary<int, Item>();
    static event Action Tick;
    [ThreadStatic] static Owner perThread;
    static Item chain;
    public static volatile object sink;
    static volatile bool isDone;
    static int rounds = 1, serial;

    static void Check(string name, Func<object> check) {
        string first = null;
        for (int round = 0; round < rounds; round++) {
            string outcome;
            try {
                outcome = Convert.ToString(check());
            } catch (Exception error) {
                outcome = error.GetType().Name + ": " + error.Message;
            }
            if (outcome == (first = first ?? outcome)) continue;
            first = $"round {round} differs: {outcome}\nfrom: {first}";
            Environment.ExitCode = 1;
            break;
        }
        Console.WriteLine($"[{name}] {first}");
    }

    static string Passes(Action assertion) {
        assertion();
        return "passes";
    }

    static string Totals(Measurement measured) => measured.Objects + " " + measured.Bytes;

    [MethodImpl(Apart)]
    static void Allocate() {
        for (int i = 0; i < 1000; i++) sink = new Item();  // the items
        sink = new byte[100000];  // the buffer
    }

    [MethodImpl(Apart)]
    static int UseLiterals() =>
        int.Parse("12") + "first use".IndexOf('u') + typeof(Owner).GetHashCode();

    static void Measuring() {
        var noise = new Thread(() => { while (!isDone) sink = new string('x', 10); });
        noise.Start();
        int.Parse("1");
        Check("lines", () => Heap.Measure(Allocate));
        Check("failure", () => Passes(() => Heap.AssertNoAllocations(Allocate)));
        Check("first call", () => Passes(() => Heap.AssertNoAllocations(() => UseLiterals())));
        Check("strings", () => Totals(Heap.Measure(() => sink = new string('x', 100).Remove(50))));
        Check("interned", () => {
            string text = (++serial).ToString("D36");
            Measurement copy = Heap.Measure(() => string.Intern(text));
            return copy.Bytes == copy.Objects * 96;
        });
        Action inner = Allocate;
        Check("nested", () => Totals(Heap.Measure(() => {
            Heap.Measure(inner).ToString();
            Heap.Mark("inside");
            sink = new Item();
        })));
        Check("throws", () => Heap.Measure(() => { throw new TimeoutException("its own"); }));
        Check("after", () => Totals(Heap.Measure(() => { })));
        Check("null", () => Heap.Measure(null));
        isDone = true;
        noise.Join();
    }

    [MethodImpl(Apart)]
    static WeakReference Make(Action<Item> keep) {
        var item = new Item();  // the target
        keep(item);
        return new WeakReference(item);
    }

    static string Collected(Action<Item> keep) {
        WeakReference reference = Make(keep);
        Heap.AssertCollected(reference);
        return "passes";
    }

    // Leaves copies of the reference in the frames that the assertion will reuse.
    [MethodImpl(Apart)]
    static int Litter(object junk, int depth) =>
        depth == 0 ? 0 : Litter(junk, depth - 1) + junk.GetHashCode();

    static string StaleLocal() {
        var other = new Item();
        var item = new Item();
        var reference = new WeakReference(item);
        Litter(item, 50);
        item = null;
        Heap.AssertCollected(reference);
        GC.KeepAlive(other);
        return "passes";
    }

    [MethodImpl(Apart)]
    static unsafe WeakReference MakeOwned(out long ownersAddress) {
        var owner = new Owner { Items = { new Item() } };
        TypedReference place = __makeref(owner);
        ownersAddress = **((long**)&place + 1);
        return new WeakReference(owner.Items[0]);
    }

    // The address stays on the stack as a number, which the collector takes for a reference.
    static string StaleWord() {
        WeakReference reference = MakeOwned(out long address);
        Heap.AssertCollected(reference);
        return reference.IsAlive && address != 0 ? "passes, though alive" : "passes";
    }

    static string BesideALiveLocal() {
        var other = new Item();
        var kept = new WeakReference(other);
        Heap.AssertCollected(new WeakReference(new Item()));
        return kept.Target == other ? "passes" : "lost";
    }

    static string LocalOwner() {
        var owner = new Owner();
        Heap.AssertCollected(Make(owner.Items.Add));
        return owner.ToString();
    }

    static string LiveLocal() {
        var item = new Item();
        var reference = new WeakReference(item);
        Heap.AssertCollected(reference);
        return item.ToString();
    }

    static string OneOfTwoLocals(bool isLive) {
        Item live = new Item(), dead = new Item();
        var toLive = new WeakReference<Item>(live);
        var toDead = new WeakReference<Item>(dead);
        Litter(dead, 50);
        dead = null;
        Heap.AssertCollected(toDead);
        if (isLive) {
            Heap.AssertCollected(toLive);
        }
        GC.KeepAlive(live);
        return "passes";
    }

    // Roslyn's optimiser gives the array no variable.
    static string LocalArray() {
        var items = new Item[1];
        items[0] = new Item();
        var reference = new WeakReference(items[0]);
        Heap.AssertCollected(reference);
        return items.ToString();
    }

    // Mono on Boehm keeps some memory for each thread that ever ran, and collects ever more slowly.
    static int ThreadsStarted() {
        int before = new Thread(() => { }).ManagedThreadId;
        Heap.AssertCollected(new WeakReference(new Item()));
        try {
            Collected(item => chain = item);
        } catch (HeapAssertionException) {
            chain = null;
        }
        return new Thread(() => { }).ManagedThreadId - before - 1;
    }

    static void DisposeTimer(Item item) {
        using (new Timer(state => { }, item, 1000000, Timeout.Infinite)) Thread.Sleep(2);
    }

    static string BlockedThread(Action<Action> start) {
        WeakReference reference = null;
        var gate = new Barrier(2);
        start(() => {
            var owner = new Owner();
            reference = Make(item => owner.Items.Add(item));
            gate.SignalAndWait();
            gate.SignalAndWait();
            GC.KeepAlive(owner);
            gate.SignalAndWait();
        });
        gate.SignalAndWait();
        try {
            Heap.AssertCollected(reference);
            return "passes";
        } finally {
            gate.SignalAndWait();
            gate.SignalAndWait();
        }
    }

    static void Chain(Item last) {
        chain = last;
        for (int i = 0; i < 5000; i++) chain = new Item { Next = chain };
    }

    static void Collecting() {
        Check("threads started", () => ThreadsStarted());
        Check("dropped", () => Collected(item => Litter(item, 50)));
        Check("stale local", StaleLocal);
        Check("beside a live local", BesideALiveLocal);
        Check("stale word", StaleWord);
        Check("task", () => Collected(item => Task.Run(() => Litter(item, 50)).Wait()));
        Check("finalizer", () => Collected(RegisterUntilFinalized));
        Check("event", () => Collected(item => Tick = item.Handle));
        Check("closure", () => Collected(item => Tick = () => item.Handle()));
        Check("dictionary", () => Collected(item => Registry[2] = item));
        Check("thread static", () => Collected(item => perThread = new Owner { Items = { item } }));
        Check("chain", () => Collected(Chain));
        Check("local owner", LocalOwner);
        Check("live local", LiveLocal);
        Check("dead one of two", () => OneOfTwoLocals(false));
        Check("live one of two", () => OneOfTwoLocals(true));
        Check("local array", LocalArray);
        Check("disposed timer", () => Collected(DisposeTimer));
        Check("blocked thread",
            () => BlockedThread(work => new Thread(work.Invoke) { Name = "Parked" }.Start()));
        Check("blocked task", () => BlockedThread(work => Task.Run(work)));
        Check("among starting threads", AmongStartingThreads);
        Tick();
        GC.KeepAlive(perThread);
    }

    static void Commands() {
        var local = new Local();
        Check("recording", () => Heap.IsRecording);
        Check("mark", () => Passes(() => Heap.Mark("caf\u00e9")));
        Check("snapshot", () => Heap.Snapshot() ?? "no dump");
        GC.KeepAlive(local);
    }

    static void Main(string[] arguments) {
        if (arguments.Length > 1) rounds = int.Parse(arguments[1]);
        if (arguments[0] != "collect") Measuring();
        if (arguments[0] != "measure") Collecting();
        if (arguments[0] == "all") Commands();
    }

    // Asking Mono for other threads' frames crashes while one of them starts or ends.
    static string AmongStartingThreads() {
        var done = new ManualResetEventSlim();
        var starter = new Thread(() => {
            for (int i = 0; i < 300 && !done.IsSet; i++) {
                var brief = new Thread(() => { });
                brief.Start();
                brief.Join();
            }
        });
        starter.Start();
        try {
            return BlockedThread(work => new Thread(work.Invoke) { Name = "Parked" }.Start());
        } finally {
            done.Set();
            starter.Join();
        }
    }

    // The Releaser is made on a thread that ends, as a stale word would keep it from its finalizer.
    static void RegisterUntilFinalized(Item item) {
        var thread = new Thread(() => new Releaser());
        Registry[1] = item;
        thread.Start();
        thread.Join();
    }
}
