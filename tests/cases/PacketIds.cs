// After hivemq/hivemq-mqtt-client-dotnet#379: every acknowledged packet's id joins its connection's queue of free ids, though only outgoing packets take one.
// Cause: managed IdBook free
using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;

class IdBook {
    public static bool OwnOnly;
    readonly Queue<int> free = new Queue<int>();
    readonly HashSet<int> lent = new HashSet<int>();
    int next = 1;
    public int Take() { int id = free.Count > 0 ? free.Dequeue() : next++; lent.Add(id); return id; }
    public void Release(int id) {
        bool ours = lent.Remove(id);
        if (ours || !OwnOnly) free.Enqueue(id);
    }
}

class Link {
    readonly IdBook ids = new IdBook();
    readonly byte[] readBuffer = new byte[8192];
    public string LastTopic;
    public void Incoming(int id) { LastTopic = "sensor/" + id % 97; readBuffer[id & 8191]++; ids.Release(id); }
    public void Outgoing() { ids.Release(ids.Take()); }
}

class Gateway {
    public readonly List<Link> Links = new List<Link>();
    public readonly SortedDictionary<int, string> Readings = new SortedDictionary<int, string>();
}

static class PacketIds {
    static readonly Gateway gateway = new Gateway();
    static void Pump(object o) {
        var rnd = new Random(4);
        for (int round = 0, rounds = (int)o; round < rounds; round++) {
            int load = (int)(2200 + 1500 * Math.Sin(round / 45.0));
            for (int i = 0; i < load; i++) {
                var link = gateway.Links[rnd.Next(gateway.Links.Count)];
                if (rnd.Next(10) == 0) link.Outgoing(); else link.Incoming(rnd.Next(1, 65536));
                if (i % 16 == 0) gateway.Readings[rnd.Next(4000)] = rnd.NextDouble().ToString("R");
            }
            Thread.Sleep(7);
        }
    }
    static void Main() {
        IdBook.OwnOnly = Case.Fixed;
        gateway.Links.AddRange(Enumerable.Range(0, 400).Select(i => new Link()));
        var t = new Thread(Pump);
        t.Start(650);
        t.Join();
    }
}
