// Programs for the holder censuses: Holders.exe MODE [BALLAST]. BALLAST is a number of objects that
// are only there to make the heap large. Most modes work until they are killed or their input ends.
using System;
using System.Collections.Generic;
using System.Net;
using System.Net.Sockets;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Remoting.Messaging;
using System.Runtime.Remoting.Proxies;
using System.Threading;

class Ballast { public Ballast Next; public long Written; }
class Audit { public byte[] Body = new byte[400]; public string Secret = "hunter" + 2; }
class Span { public Span Parent; public long[] Times = new long[20]; }
class Draft { public byte[] Text = new byte[300]; }
class Note { public byte[] Text = new byte[200]; }
class Buffered { public byte[] Bytes = new byte[100]; }
class Lease : IDisposable { bool disposed; public void Dispose() { disposed = !disposed; } }
class Server { public List<Audit> audits = new List<Audit>(); }

class NoteProxy : RealProxy {
  public Note note = new Note();
  public NoteProxy() : base(typeof(IDisposable)) {}
  public override IMessage Invoke(IMessage message) { return null; }
}

class Plugin : MarshalByRefObject {
  static List<Draft> drafts = new List<Draft>();
  public void Work() { for (int i = 0; i < 3000; i++) drafts.Add(new Draft()); }
}

static class Holders {
  const int Planted = 500;
  static Ballast[] ballast;
  static Server server = new Server();
  static object key = new object();
  static ConditionalWeakTable<object, List<Note>> notes = new ConditionalWeakTable<object, List<Note>>();
  static Dictionary<int, Lease> leases = new Dictionary<int, Lease>();
  static List<Timer> timers = new List<Timer>();
  [ThreadStatic] static Queue<Buffered> buffered;
  static volatile bool isOver;
  public static object sink;

  [DllImport("libc", SetLastError = true)] static extern int poll(IntPtr fds, int count, int ms);
  [DllImport("libc", SetLastError = true)] static extern int waitpid(int pid, out int status, int options);
  [DllImport("libc")] static extern int pipe(int[] ends);
  [DllImport("libc")] static extern int close(int fd);
  [DllImport("libc")] static extern int fcntl(int fd, int command, int flags);
  [DllImport("libc")] static extern long read(int fd, byte[] bytes, long count);
  [DllImport("libc")] static extern int open(string path, int flags, int mode);
  [DllImport("libc")] static extern int flock(int fd, int operation);
  [DllImport("libc")] static extern IntPtr signal(int number, IntPtr handler);
  [DllImport("libc")] static extern IntPtr dlsym(IntPtr library, string name);
  [DllImport("libc")] static extern int prctl(int option, long a, long b, long c, long d);
  [DllImport("libc")] static extern unsafe long syscall(long number, long a, long b, void* c);

  static void Churn() {
    for (int i = 0; i < 100; i++) sink = new byte[500];
    Thread.Sleep(1);
  }

  static void WatchInput() {
    new Thread(() => { Console.In.ReadToEnd(); isOver = true; }) { IsBackground = true }.Start();
  }

  // What only a stack holds is old by the time of a census, and a minor collection ignores it.
  static void HoldOnStack(object ready) {
    Span chain = null;
    for (int i = 0; i < Planted; i++) chain = new Span { Parent = chain };
    var large = new Draft[2000];
    for (int i = 0; i < Planted; i++) large[i] = new Draft();
    buffered = new Queue<Buffered>();
    for (int i = 0; i < Planted; i++) buffered.Enqueue(new Buffered());
    ((EventWaitHandle)ready).Set();
    Thread.Sleep(Timeout.Infinite);
    GC.KeepAlive(chain);
    GC.KeepAlive(large);
  }

  static void Plant() {
    var list = notes.GetOrCreateValue(key);
    for (int i = 0; i < Planted; i++) {
      list.Add(new Note());
      leases[i] = new Lease();
      if (i % 5 == 0) leases[i].Dispose();
      if (i % 10 == 0) timers.Add(new Timer(_ => {}, null, 600000, i % 50 == 0 ? 600000 : -1));
    }
    leases.Remove(1);
    var ready = new ManualResetEvent(false);
    new Thread(HoldOnStack) { IsBackground = true }.Start(ready);
    ready.WaitOne();
  }

  static void Leak(bool writesAllOver) {
    Console.WriteLine("working");
    for (WatchInput(); !isOver; Churn()) {
      server.audits.Add(new Audit());  // leak
      for (int i = 0; writesAllOver && i < ballast.Length; i += 16) ballast[i].Written++;
    }
  }

  static void Repeat(Action work) {
    Console.WriteLine("working");
    for (WatchInput(); !isOver; Churn()) work();
  }

  static void UseDomain() {
    var domain = AppDomain.CreateDomain("plugin");
    ((Plugin)domain.CreateInstanceAndUnwrap("Holders", "Plugin")).Work();
    AppDomain.Unload(domain);
  }

  static void UseThreads() {
    var threads = new Thread[8];
    for (int i = 0; i < threads.Length; i++) (threads[i] = new Thread(Churn)).Start();
    foreach (Thread thread in threads) thread.Join();
  }

  // Each of these would go wrong while a plain fork of the process lived.
  static void Neighbours() {
    const int SIGCHLD = 17, WNOHANG = 1, ECHILD = 10, F_SETFL = 4, O_NONBLOCK = 0x800, O_CREAT = 0x40;
    const int LOCK_EX_NB = 6;
    signal(SIGCHLD, dlsym(IntPtr.Zero, "_exit"));
    Console.WriteLine("working");
    var ends = new int[2];
    for (WatchInput(); !isOver;) {
      var listener = new TcpListener(IPAddress.Loopback, 0);
      listener.Start();
      var place = (IPEndPoint)listener.LocalEndpoint;
      pipe(ends);
      fcntl(ends[0], F_SETFL, O_NONBLOCK);
      int locked = open("lock", O_CREAT, 384);
      if (flock(locked, LOCK_EX_NB) != 0) throw new Exception("the lock is still held");
      for (int i = 0; i < 20; i++) { Churn(); server.audits.Add(new Audit()); }
      close(locked);
      close(ends[1]);
      if (read(ends[0], new byte[1], 1) != 0) throw new Exception("the pipe has no end");
      close(ends[0]);
      listener.Stop();
      listener = new TcpListener(place);
      listener.Start();
      listener.Stop();
      int status;
      if (waitpid(-1, out status, WNOHANG) != -1 || Marshal.GetLastWin32Error() != ECHILD)
        throw new Exception("there is a child");
    }
  }

  // A seccomp filter that refuses a clone() without CLONE_VM, as a sandbox may.
  static unsafe void ForbidChildren() {
    bool isArm = RuntimeInformation.ProcessArchitecture == Architecture.Arm64;
    Func<ulong, ulong, ulong, ulong, ulong> step = (code, yes, no, k) => code | yes << 16 | no << 24 | k << 32;
    ulong[] filter = {
      step(0x20, 0, 0, 0), step(0x15, 0, 3, isArm ? 220UL : 56UL), step(0x20, 0, 0, 16),
      step(0x45, 1, 0, 0x100), step(6, 0, 0, 0x50001), step(6, 0, 0, 0x7fff0000),
    };
    fixed (ulong* steps = filter) {
      ulong* program = stackalloc ulong[2];
      program[0] = (ulong)filter.Length;
      program[1] = (ulong)steps;
      if (prctl(38, 1, 0, 0, 0) != 0 || syscall(isArm ? 277 : 317, 1, 1, program) != 0)
        throw new Exception("no seccomp");
    }
  }

  static int Main(string[] arguments) {
    string mode = arguments[0];
    if (mode == "sandboxed") ForbidChildren();
    ballast = new Ballast[arguments.Length > 1 ? int.Parse(arguments[1]) : 0];
    for (int i = 0; i < ballast.Length; i++) ballast[i] = new Ballast { Next = i % 8 == 0 ? null : ballast[i - 1] };
    switch (mode) {
      case "plant": Plant(); Leak(false); break;
      case "leak": case "sandboxed": Leak(false); break;
      case "table": key = new object[5000000]; Leak(false); break;
      case "proxy":
        sink = new NoteProxy().GetTransparentProxy();
        Console.WriteLine("working");
        Console.In.ReadToEnd();
        break;
      case "drop":
        GC.Collect();
        Array.Clear(ballast, 0, ballast.Length);
        Repeat(() => {});
        break;
      case "write": Leak(true); break;
      case "neighbours": Neighbours(); break;
      case "poll": return poll(IntPtr.Zero, 0, 1200) == 0 ? 0 : 1;
      case "idle": case "spin":
        Plant();
        Console.WriteLine("working");
        while (mode == "spin" && !isOver) {}
        Console.In.ReadToEnd();
        break;
      case "unload": UseDomain(); break;
      case "domains": Repeat(UseDomain); break;
      case "threads": Repeat(UseThreads); break;
      case "collect": GC.Collect(); break;
    }
    return 0;
  }
}
