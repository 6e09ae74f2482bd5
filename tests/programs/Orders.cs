// A shop for the tests of the log profiler's files. With `leak` it keeps each order in a list and
// each listener on an event. With `wait` it stays for a kill once its work is done.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;

class Order { public byte[] Lines = new byte[200]; }
class Receipt { }
class Listener {
    public byte[] State = new byte[400];
    public void OnTick() { }
}
class Plugin : MarshalByRefObject {
    static readonly List<PluginItem> items = new List<PluginItem>();
    public void Run() { for (int i = 0; i < 500; i++) items.Add(new PluginItem()); }
}
class PluginItem { }

delegate void Tick();

static class Orders {
    const int Threads = 3;
    const int Rounds = 40;

    static readonly List<Order> kept = new List<Order>();
    static event Tick Ticked;
    static object sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Take(bool leaks) {
        var order = new Order();
        lock (kept) {
            kept.Add(order);
            if (!leaks && kept.Count > 50) kept.RemoveAt(0);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Listen(bool leaks) {
        var listener = new Listener();
        Ticked += listener.OnTick;
        if (!leaks) Ticked -= listener.OnTick;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Serve(bool leaks) {
        for (int i = 0; i < 25; i++) Take(leaks);
        for (int i = 0; i < 200; i++) sink = new Receipt();
        for (int i = 0; i < 20; i++) sink = new byte[2000];
    }

    static void RunPlugin() {
        AppDomain domain = AppDomain.CreateDomain("plugin");
        ((Plugin)domain.CreateInstanceAndUnwrap("Orders", "Plugin")).Run();
        AppDomain.Unload(domain);
    }

    static void Main(string[] words) {
        bool leaks = Array.IndexOf(words, "leak") >= 0;
        if (Array.IndexOf(words, "domains") >= 0) for (int i = 0; i < 3; i++) RunPlugin();
        for (int round = 0; round < Rounds; round++) {
            var threads = new Thread[Threads];
            for (int i = 0; i < Threads; i++) (threads[i] = new Thread(() => Serve(leaks))).Start();
            foreach (Thread thread in threads) thread.Join();
            for (int i = 0; i < 10; i++) Listen(leaks);
            if (round % 4 == 3) GC.Collect();
            Thread.Sleep(10);
        }
        try { throw new InvalidOperationException(); } catch (InvalidOperationException) { }
        Ticked?.Invoke();
        GC.KeepAlive(sink);
        if (Array.IndexOf(words, "wait") < 0) return;
        Console.WriteLine("ready");
        Console.ReadLine();
    }
}
