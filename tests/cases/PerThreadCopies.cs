// After https://github.com/NimaAra/Easy.MessageHub/issues/27: a ThreadLocal that tracks all values keeps the copy made by every thread that has ended.
// Cause: managed Hub.localCopy Publish
using System.Collections.Generic;
using System.Threading;

class Subscription { public int Delivered; }

static class Hub {
    static readonly List<Subscription> all = new List<Subscription>();
    static readonly ThreadLocal<Subscription[]> localCopy = new ThreadLocal<Subscription[]>(trackAllValues: !Case.Fixed);

    public static void Subscribe() { lock (all) all.Add(new Subscription()); }
    public static void Publish() {
        if (!localCopy.IsValueCreated) lock (all) localCopy.Value = all.ToArray();
        foreach (var subscription in localCopy.Value) subscription.Delivered++;
    }
}

static class PerThreadCopies {
    static void Main() {
        for (int i = 0; i < 600; i++) Hub.Subscribe();
        Case.Rounds(_ => {
            var job = new Thread(Hub.Publish);
            job.Start();
            job.Join();
        }, rounds: 180);
    }
}
