// A server to attach to. It prints "ready", then obeys lines of input; with the argument "busy" it
// also allocates, starts threads and unloads AppDomains all the while.
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Threading;

class Session { public readonly byte[] Buffer = new byte[200]; }

class Server {
  public readonly Dictionary<int, Session> Sessions = new Dictionary<int, Session>();
  public readonly Queue<Session> Recent = new Queue<Session>();
}

static class Cache<T> { public static readonly List<T> Items = new List<T>(); }

class Blocker {
  public static readonly ManualResetEvent Entered = new ManualResetEvent(false);
  public static readonly ManualResetEvent Released = new ManualResetEvent(false);

  ~Blocker() {
    Entered.Set();
    Released.WaitOne();
  }
}

class InPlugin { }

static class Unprofiled {
  static readonly Server server = new Server();
  static object kept;

  static void Work() {
    for (int i = 0; i < 30000; i++) {
      server.Recent.Enqueue(new Session());
      if (server.Recent.Count > 3000) server.Recent.Dequeue();
    }
  }

  static void OnThread(ThreadStart work) {
    var thread = new Thread(work);
    thread.Start();
    thread.Join();
  }

  static AppDomain LoadPlugin() {
    var domain = AppDomain.CreateDomain("plugin");
    domain.DoCallBack(() => Cache<InPlugin>.Items.Add(new InPlugin()));
    return domain;
  }

  static void Forever(Action step) {
    new Thread(() => {
      for (;; Thread.Sleep(1)) step();
    }) { IsBackground = true }.Start();
  }

  static void TakeSignal(string name) {
    var posix = Assembly.Load("Mono.Posix, Version=4.0.0.0, PublicKeyToken=0738eb9f132ed756");
    kept = Activator.CreateInstance(posix.GetType("Mono.Unix.UnixSignal"),
                                    Enum.Parse(posix.GetType("Mono.Unix.Native.Signum"), name));
  }

  static void Obey(string line) {
    switch (line) {
      case "work": Work(); break;
      case "leak":
        for (int i = 0; i < 1000; i++) server.Sessions.Add(server.Sessions.Count, new Session());
        break;
      case "malloc":
        for (int i = 0; i < 100; i++) Marshal.Copy(new byte[1 << 20], 0, Marshal.AllocHGlobal(1 << 20), 1 << 20);
        break;
      case "plugin": kept = LoadPlugin(); break;
      case "collect": GC.Collect(); break;
      case "block":
        OnThread(() => new Blocker());
        do GC.Collect(); while (!Blocker.Entered.WaitOne(10));
        break;
      case "unblock": Blocker.Released.Set(); break;
      case "exit": Environment.Exit(7); break;
      default: TakeSignal(line); break;
    }
  }

  static volatile bool isEnding;
  static readonly List<Thread> endingFirst = new List<Thread>();

  // Mono itself may hang if it exits during an unload, and abort if a thread is being started.
  static void UntilEnding(int pauseMs, Action step) {
    var thread = new Thread(() => {
      for (; !isEnding; Thread.Sleep(pauseMs)) step();
    });
    endingFirst.Add(thread);
    thread.Start();
  }

  static void BeginEnding() {
    isEnding = true;
    foreach (var thread in endingFirst) thread.Join();
  }

  static void Main(string[] arguments) {
    Work();
    if (arguments.Length > 0) {
      Forever(() => {
        for (int i = 0; i < 300; i++) kept = new byte[1000];
      });
      UntilEnding(1, () => OnThread(() => kept = new Session()));
      UntilEnding(30, () => AppDomain.Unload(LoadPlugin()));
    }
    Console.WriteLine("ready");
    int count = 0;
    for (string line; (line = Console.ReadLine()) != null;) {
      if (line == "exit") BeginEnding();
      Obey(line);
      Console.WriteLine("done " + ++count + ".");
    }
    BeginEnding();
    GC.Collect();
    GC.KeepAlive(kept);
    Console.WriteLine("finished");
  }
}
