// After dotnet/reactive#766: each watcher hangs a continuation on a task and never takes it off, which matters once a late outage leaves that task pending.
// Cause: managed Watcher Leader
using System;
using System.Collections.Concurrent;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

class Cluster {
    public TaskCompletionSource<string> Leader = new TaskCompletionSource<string>();
}

class Watcher : IDisposable {
    public static bool Detach;
    readonly CancellationTokenSource stop = new CancellationTokenSource();
    readonly byte[] request;
    public string Seen;

    public Watcher(Task<string> leader, int size) {
        request = new byte[size];
        leader.ContinueWith(t => { Seen = t.Result; }, Detach ? stop.Token : CancellationToken.None,
            TaskContinuationOptions.ExecuteSynchronously, TaskScheduler.Default);
    }
    public void Dispose() { stop.Cancel(); }
}

static class Partition {
    static readonly Cluster cluster = new Cluster();
    static readonly ConcurrentDictionary<int, string[]> documents = new ConcurrentDictionary<int, string[]>();

    static async Task Serve(int ticks) {
        var rnd = new Random(2);
        cluster.Leader.SetResult("node-a");
        for (int tick = 0; tick < ticks; tick++) {
            if (tick == 650) cluster.Leader = new TaskCompletionSource<string>();
            int calls = 10 + rnd.Next(30);
            for (int c = 0; c < calls; c++)
                using (var w = new Watcher(cluster.Leader.Task, 200 + rnd.Next(200))) {
                    var doc = documents.GetOrAdd(rnd.Next(2500), k => Enumerable.Range(0, 30).Select(f => "field" + f + "=" + k).ToArray());
                    GC.KeepAlive(string.Join(",", doc) + w.Seen);
                }
            await Task.Delay(5);
        }
    }

    static void Main() {
        Watcher.Detach = Case.Fixed;
        Serve(1000).Wait();
    }
}
