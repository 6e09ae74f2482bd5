// An NUnit suite. Tests whose names start with Leaks leave something behind, and no other does.
using System;
using System.Collections.Generic;
using System.IO;
using System.Runtime.InteropServices;
using System.Text.RegularExpressions;
using System.Threading;
using System.Threading.Tasks;
using System.Xml.Serialization;
using HeapBuddy;
using NUnit.Framework;

namespace Shop {

public class Order { public int Id; }

class Importer : IDisposable {
    static readonly List<Importer> open = new List<Importer>();
    static readonly List<Importer> busy = new List<Importer>();
    readonly Order[] rows = new Order[10];

    public Importer() {
        for (int i = 0; i < rows.Length; i++) rows[i] = new Order();
        open.Add(this);
        busy.Add(this);
        busy.Remove(this);
    }

    public void Dispose() { open.Remove(this); }
}

static class Prices {
    public static readonly int[] Table = new int[5000];
    public static readonly Lazy<int[]> Rates = new Lazy<int[]>(() => new int[5000]);
}

static class Attic { public static readonly List<object> Things = new List<object>(10); }

static class Worker {
    public static object Result;

    public static void Run(int bytes) {
        var thread = new Thread(() => Result = new byte[bytes]);
        thread.Start();
        thread.Join();
    }
}

[TestFixture]
public class Imports {
    [Test] public void Leaks1() { new Importer(); }
    [Test] public void Leaks2() { new Importer(); }
    [Test] public void Leaks3() { new Importer(); }
    [Test] public void Leaks4() { new Importer(); }
    [Test] public void Leaks5() { new Importer(); }
    [Test] public void Disposes() { new Importer().Dispose(); }
}

[TestFixture]
public class Healthy {
    static List<Order> shared;
    byte[] field;

    [TestFixtureSetUp] public void Open() { shared = new List<Order>(); }
    [TestFixtureTearDown] public void Close() { shared = null; }

    [Test] public void FillsItsFixture() { shared.Add(new Order()); field = new byte[50000]; }
    [Test] public void RunsAStaticConstructor() { Assert.AreEqual(5000, Prices.Table.Length); }
    [Test] public void FillsAStaticLazy() { Assert.AreEqual(5000, Prices.Rates.Value.Length); }
    [Test] public void CachesALambda() { Assert.IsTrue(Array.Exists(new[] { 1 }, n => n > 0)); }
    [Test] public void CachesARegex() { Assert.IsTrue(Regex.IsMatch("aa", "^a+$"), "" + field); }

    [Test]
    public void Serializes() {
        new XmlSerializer(typeof(Order)).Serialize(new StringWriter(), new Order());
    }

    // Marks use up the censuses that the schedule has to spare.
    [Test] public void Marks() { for (int i = 0; i < 20; i++) Heap.Mark("step"); }

    // Neither this nor Marks allocates an object, so they have no rows.
    [Test] public void AllocatesNatively() { Marshal.AllocHGlobal(4000000); }

    [Test]
    public void HandsWorkToThePool() {
        using (var done = new ManualResetEvent(false)) {
            ThreadPool.QueueUserWorkItem(state => { GC.KeepAlive(new byte[3000000]); done.Set(); });
            done.WaitOne();
        }
    }

    [Test]
    public async Task Awaits() {
        await Task.Delay(1).ConfigureAwait(false);
        GC.KeepAlive(new byte[2000000]);
    }

    [Test]
    public void Asserts() {
        Assert.AreEqual(1, Heap.Measure(() => field = new byte[8]).Objects);
        var failure = Assert.Throws<HeapAssertionException>(() => Heap.AssertCollected(Weak()));
        StringAssert.Contains("Healthy.field", failure.Message);
        WeakReference reference = Weak();
        field = null;
        Heap.AssertCollected(reference);
    }

    WeakReference Weak() => new WeakReference(field);
}

[TestFixture(typeof(int)), TestFixture(typeof(string))]
public class Generic<T> {
    [Test] public void LeaksForEachType() { Attic.Things.Add(new T[10]); }
}

// It runs last, so that no other timer wakes the thread which lets go of disposed ones.
[TestFixture]
public class Waiting {
    [Test]
    public void DisposesItsTimer() {
        using (new Timer(state => { }, new Order(), 1000000, Timeout.Infinite)) Thread.Sleep(20);
    }
}

[TestFixture]
public class Careless {
    static readonly List<byte[]> prepared = new List<byte[]>();

    [SetUp] public void LeaksInSetUp() { prepared.Add(new byte[1000]); }

    [Test] public void LeaksAFewBytes() { Attic.Things.Add(new byte[8]); }

    [Test]
    public void LeaksALazyValue() {
        var lazy = new Lazy<byte[]>(() => new byte[20000]);
        Attic.Things.Add(lazy.Value.Length > 0 ? lazy : null);
    }

    [Test] public void LeaksOnAnotherThread() { Worker.Run(40000); }

    [Test]
    public void LeaksIntoTheFramework() { AppDomain.CurrentDomain.SetData("a", new byte[30000]); }
}

}
