// Plants objects behind each kind of root, prints "planted", then obeys lines of input:
// "more" subscribes 50 new receipts and drops the orders; "grow N" keeps N megabytes more.
// "disguise" keeps the addresses of ten objects as numbers.
// Its finalizer thread stays blocked, unless it has an argument.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Receipt {
  public readonly byte[] Lines = new byte[1000];
  public void OnTick() { }
}

static class Bus {
  public static event Action Tick;
  public static void Raise() => Tick();
}

class InStructField { }
class InStaticStruct { }
class InStructArray { }
class InGrid { }
class InList { }
class AsKey { }
class AsValue { }
class InConcurrent { }
class InChain { }
class InBase { }
class OnStack { }
class InThreadStatic { }
class ByHandle { }
class OnlyWeak { }
class TableKey { }
class OfLiveKey { }
class OfDeadKey { }
class BehindFinalizer { }
class Order { }
struct Pinned { public long Number; }

struct Inner { public long Padding; public object Target; }
struct Outer { public int Padding; public Inner Inner; }

class Link {
  public Link Next;
  public object Cargo;
}

class Base { public object Inherited { get; set; } }

class Owner : Base {
  public Outer Outer;
  public Outer[] Slots = new Outer[300];
  public int Answer = -42;
  public double Half = 0.5;
  public string Text = "h\u00e9llo secret";
  public short[] Shorts = { 1, -2, 3 };
}

class Finalizable {
  public static readonly ManualResetEvent Entered = new ManualResetEvent(false);
  public static readonly ManualResetEvent Released = new ManualResetEvent(false);
  public static readonly ManualResetEvent Unblocked = new ManualResetEvent(false);
  public object Cargo;

  ~Finalizable() {
    Entered.Set();
    Unblocked.WaitOne();
  }
}

[StructLayout(LayoutKind.Sequential)] class Disguised { public int Number; }
struct Mixed { public object Reference; public IntPtr Address; }

class FailureLog { public readonly List<Exception> Failures = new List<Exception>(); }

static class Roots {
  public static Owner Owner;
  public static Outer Struct;
  public static object[,] Grid;
  public static List<InList> List;
  public static Dictionary<AsKey, AsValue> Map;
  public static ConcurrentDictionary<int, InConcurrent> Shared;
  public static Link Chain;
  public static Order[] Orders;
  public static WeakReference Weak;
  public static TableKey Key;
  public static ConditionalWeakTable<TableKey, object> Table;
  public static FailureLog Log;
  public static long Counter;
  public static Mixed[] Addresses;
  public static readonly List<byte[]> Ballast = new List<byte[]>();
  [ThreadStatic] public static object PerThread;
}

static class HeldObjects {
  static void Subscribe(int count) {
    for (int i = 0; i < count; i++) Bus.Tick += new Receipt().OnTick;  // receipts
  }

  static void PlantFields() {
    Roots.Counter = -1;
    Roots.Owner = new Owner { Inherited = new InBase() };
    Roots.Owner.Outer.Inner.Target = new InStructField();
    for (int i = 0; i < 300; i++) Roots.Owner.Slots[i].Inner.Target = new InStructArray();
    Roots.Struct.Inner.Target = new InStaticStruct();
    Roots.Grid = new object[2, 3];
    Roots.Grid[1, 2] = new InGrid();
    for (int i = 0; i < 100; i++) Roots.Chain = new Link { Next = Roots.Chain, Cargo = new InChain() };
    Roots.Orders = new[] { new Order(), new Order() };
  }

  static void PlantCollections() {
    Roots.List = new List<InList>();
    Roots.Map = new Dictionary<AsKey, AsValue>();
    Roots.Shared = new ConcurrentDictionary<int, InConcurrent>();
    Roots.Log = new FailureLog();
    for (int i = 0; i < 40; i++) {
      Roots.List.Add(new InList());
      Roots.Map.Add(new AsKey(), new AsValue());
      Roots.Shared[i * 31] = new InConcurrent();
      try {
        throw new InvalidOperationException(new string('x', 5000));
      } catch (InvalidOperationException failure) {
        Roots.Log.Failures.Add(failure);
      }
    }
  }

  static void PlantOthers() {
    for (int i = 0; i < 7; i++) GCHandle.Alloc(new ByHandle());  // handles
    for (int i = 0; i < 3; i++) GCHandle.Alloc(new Pinned { Number = i }, GCHandleType.Pinned);
    Roots.Weak = new WeakReference(new OnlyWeak());
    Roots.Key = new TableKey();
    Roots.Table = new ConditionalWeakTable<TableKey, object>();
    Roots.Table.Add(Roots.Key, new OfLiveKey());
    Roots.Table.Add(new TableKey(), new OfDeadKey());
  }

  static void Disguise() {
    Roots.Addresses = new Mixed[10];
    for (int i = 0; i < 10; i++) {
      GCHandle handle = GCHandle.Alloc(new Disguised { Number = i }, GCHandleType.Pinned);
      Roots.Addresses[i] = new Mixed { Reference = Roots.Key, Address = handle.AddrOfPinnedObject() - 16 };
      handle.Free();
    }
  }

  // A thread that has ended leaves no stale word on a stack.
  static void OnPassingThread(ThreadStart work) {
    var thread = new Thread(work);
    thread.Start();
    thread.Join();
  }

  static void CollectUntil(Func<bool> done) {
    do {
      Thread.Sleep(10);
      GC.Collect();
    } while (!done());
  }

  static void Main(string[] arguments) {
    // First, so that it does not inherit the stack of a thread that has ended.
    var holding = new ManualResetEvent(false);
    new Thread(() => {
      var local = new OnStack();
      Roots.PerThread = new InThreadStatic();
      holding.Set();
      Finalizable.Released.WaitOne();
      GC.KeepAlive(local);
    }) { Name = "Keeper" }.Start();
    holding.WaitOne();

    OnPassingThread(() => {
      Subscribe(200);
      PlantFields();
      PlantCollections();
      PlantOthers();
      new Finalizable();
    });
    CollectUntil(() => Finalizable.Entered.WaitOne(0) && !Roots.Weak.IsAlive);
    OnPassingThread(() => {
      for (int i = 0; i < 5; i++) new Finalizable { Cargo = new BehindFinalizer() };
    });

    if (arguments.Length > 0) Finalizable.Unblocked.Set();
    Console.WriteLine("planted");
    for (string line; (line = Console.ReadLine()) != null;) {
      if (line == "disguise") {
        OnPassingThread(Disguise);
      } else if (line == "more") {
        OnPassingThread(() => Subscribe(50));
        Roots.Orders = null;
      } else {
        for (int i = int.Parse(line.Split(' ')[1]); i > 0; i--) Roots.Ballast.Add(new byte[1 << 20]);
        GC.Collect();
      }
      Console.WriteLine("did " + line);
    }
    Finalizable.Released.Set();
    Finalizable.Unblocked.Set();
    Console.WriteLine("finished");
  }
}
