// After https://github.com/chronoxor/NetCoreServer/issues/30: a send buffer is reset only when all of it is sent, which for a slow client is never.
// One of 40 clients is slow, and the leak is a single array that doubles.
// Cause: managed SlowClient.clients Broadcast
using System;
using System.Collections.Generic;
using System.IO;

class Client {
    public readonly MemoryStream Outgoing = new MemoryStream();
    public int BytesPerTick;
    long sent;

    public long Pending => Outgoing.Length - sent;
    public void Flush() {
        sent += Math.Min(BytesPerTick, Pending);
        if (Pending == 0) Outgoing.SetLength(sent = 0);
    }
}

static class SlowClient {
    const int PendingLimit = 200000;
    static readonly List<Client> clients = new List<Client>();

    static void Broadcast(byte[] update) {
        foreach (var client in clients) client.Outgoing.Write(update, 0, update.Length);
    }
    static void Main() {
        for (int i = 0; i < 40; i++) clients.Add(new Client { BytesPerTick = i == 17 ? 4000 : 1000000 });
        Case.Rounds(_ => {
            Broadcast(new byte[40000]);
            foreach (var client in clients) client.Flush();
            if (Case.Fixed) clients.RemoveAll(client => client.Pending > PendingLimit);
        });
    }
}
