// After https://github.com/rabbitmq/rabbitmq-dotnet-client/issues/109: Dispose closes a channel without taking it off its connection's recovery list.
// The list is linked, lies several objects below a static, and has a healthy LRU cache beside it.
// Cause: managed ClosedChannels.app channels OpenChannel
using System;
using System.Collections.Generic;

class Channel : IDisposable {
    public LinkedListNode<Channel> Entry;
    public readonly HashSet<ulong> Unconfirmed = new HashSet<ulong>();
    public void Dispose() {
        Unconfirmed.Clear();
        if (Case.Fixed) Entry.List.Remove(Entry);
    }
}
class Connection {
    readonly LinkedList<Channel> channels = new LinkedList<Channel>();
    public Channel OpenChannel() {
        var channel = new Channel();
        channel.Entry = channels.AddLast(channel);
        channel.Unconfirmed.Add(1);
        return channel;
    }
}
class RouteCache {
    readonly LinkedList<string> byAge = new LinkedList<string>();
    readonly Dictionary<string, LinkedListNode<string>> byTopic = new Dictionary<string, LinkedListNode<string>>();
    public void Touch(string topic) {
        LinkedListNode<string> node;
        if (byTopic.TryGetValue(topic, out node)) byAge.Remove(node);
        byTopic[topic] = byAge.AddFirst(topic);
        if (byAge.Count <= 3000) return;
        byTopic.Remove(byAge.Last.Value);
        byAge.RemoveLast();
    }
}
class Broker {
    public readonly Dictionary<string, Connection> Connections = new Dictionary<string, Connection> { ["orders"] = new Connection() };
    public readonly RouteCache Routes = new RouteCache();
}
class Application { public readonly Lazy<Broker> Messaging = new Lazy<Broker>(() => new Broker()); }

static class ClosedChannels {
    static readonly Application app = new Application();
    static readonly Random random = new Random(2);

    static void Main() => Case.Rounds(_ => {
        var broker = app.Messaging.Value;
        for (int i = 0; i < 20; i++)
            using (broker.Connections["orders"].OpenChannel())
                for (int message = 0; message < 8; message++) broker.Routes.Touch("customer." + random.Next(20000));
    });
}
