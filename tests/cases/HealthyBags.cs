// Each request fills a ConcurrentBag, and only the latest are kept. The thread holds the contents of the others until their finalizers have run.
using System.Collections.Concurrent;

class Row { public byte[] Data = new byte[600]; }

static class HealthyBags {
    static readonly ConcurrentBag<Row>[] recent = new ConcurrentBag<Row>[40];
    static int requests;

    static void Serve() {
        var bag = new ConcurrentBag<Row>();
        for (int i = 0; i < 4; i++) bag.Add(new Row());
        recent[requests++ % recent.Length] = bag;
    }

    static void Main() => Case.Rounds(_ => {
        for (int i = 0; i < 3; i++) Serve();
    });
}
