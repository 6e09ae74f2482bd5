// After https://github.com/nats-io/nats.net.v1/issues/93: a connection that is closed at once starts its ping timer afterwards.
// Cause: managed Connection Timer StartPinging
using System.Threading;

class Connection {
    readonly byte[] buffer = new byte[8192];
    Timer ping;
    bool isClosed;

    public void StartPinging() {
        if (!isClosed || !Case.Fixed) ping = new Timer(_ => buffer[0]++, null, 120000, 120000);
    }
    public void Close() {
        isClosed = true;
        ping?.Dispose();
    }
}

static class PingTimers {
    static void Main() => Case.Rounds(_ => {
        var connection = new Connection();
        connection.Close();
        connection.StartPinging();
    });
}
