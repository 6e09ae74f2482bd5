// After https://github.com/Bobris/Nowin/issues/48: a stopped server's ConcurrentBag is not emptied, so the thread's local storage keeps the whole server.
// Cause: managed Preallocate
using System;
using System.Collections.Concurrent;

class Handler { public Server Owner; public byte[] Buffer; }

class Server : IDisposable {
    readonly ConcurrentBag<Handler> idle = new ConcurrentBag<Handler>();

    public void Preallocate(int count) {
        for (int i = 0; i < count; i++) idle.Add(new Handler { Owner = this, Buffer = new byte[6000] });
    }
    public void Serve() {
        Handler handler;
        if (!idle.TryTake(out handler)) return;
        handler.Buffer[0]++;
        idle.Add(handler);
    }
    public void Dispose() {
        Handler handler;
        if (Case.Fixed) while (idle.TryTake(out handler)) { }
    }
}

static class UnemptiedBags {
    static Server server;

    static void Main() => Case.Rounds(round => {
        if (round % 5 == 0) {
            server?.Dispose();
            server = new Server();
            server.Preallocate(64);
        }
        server.Serve();
    });
}
