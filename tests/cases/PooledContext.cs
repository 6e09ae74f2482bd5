// After dotnet/efcore#25486: the pool of contexts is bounded, but each pooled context keeps the lazy loaders of every request that it served.
// Cause: managed LazyLoader owned
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Threading;

class LazyLoader : IDisposable {
    public Context Owner;
    public Dictionary<string, bool> Loaded = new Dictionary<string, bool> { { "Orders", false } };
    public void Dispose() { Owner = null; }
}

class User { public string Name; public LazyLoader Loader; }

class Context {
    readonly List<IDisposable> owned = new List<IDisposable>();
    readonly List<User> tracked = new List<User>();
    readonly byte[] commandBuffer = new byte[32768];
    public User Find(int id) {
        var loader = new LazyLoader { Owner = this };
        owned.Add(loader);
        var u = new User { Name = "user" + id, Loader = loader };
        tracked.Add(u);
        return u;
    }
    public void Reset(bool thorough) {
        tracked.Clear();
        if (thorough) { owned.ForEach(d => d.Dispose()); owned.Clear(); }
    }
}

static class PooledContext {
    static readonly ConcurrentQueue<Context> pool = new ConcurrentQueue<Context>();
    static readonly ConcurrentDictionary<int, string> pages = new ConcurrentDictionary<int, string>();

    static void Main() {
        bool thorough = Case.Fixed;
        var rnd = new Random(15);
        var inFlight = new List<Tuple<Context, int>>();
        int[] day = { 1, 1, 2, 5, 9, 12, 8, 6, 10, 7, 3, 1 };
        for (int now = 0, end = 960; now < end; now++) {
            for (int r = rnd.Next(day[now / 40 % 12] + 1); r > 0; r--) {
                Context c;
                if (!pool.TryDequeue(out c)) c = new Context();
                for (int q = rnd.Next(1, 12); q > 0; q--) {
                    int id = rnd.Next(3000);
                    pages[id] = "<h1>" + c.Find(id).Name + "</h1>" + new string('.', 400);
                }
                inFlight.Add(Tuple.Create(c, now + rnd.Next(1, 30)));
            }
            foreach (var done in inFlight.FindAll(f => f.Item2 <= now)) {
                inFlight.Remove(done);
                done.Item1.Reset(thorough);
                if (pool.Count < 64) pool.Enqueue(done.Item1);
            }
            Thread.Sleep(6);
        }
    }
}
