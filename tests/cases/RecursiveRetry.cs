// After https://github.com/Marfusios/websocket-client/issues/124: a failed connection retries by awaiting itself, so every attempt waits on the next.
// Only a pending timer holds each chain of state machines.
// Cause: managed Connect
using System.Threading;
using System.Threading.Tasks;

static class RecursiveRetry {
    static volatile int retryDelay = 40;

    static bool TryHandshake(string address) {
        Case.Sink = "no answer from " + address;
        return false;
    }
    static async Task Connect(string address) {
        if (TryHandshake(address)) return;
        await Task.Delay(retryDelay);
        await Connect(address);
    }
    static async Task ConnectInLoop(string address) {
        while (!TryHandshake(address)) await Task.Delay(retryDelay);
    }
    static void Main() {
        for (int i = 0; i < 40; i++) Case.Sink = Case.Fixed ? ConnectInLoop("feed " + i) : Connect("feed " + i);
        Case.Rounds(_ => { });
        retryDelay = 600000;
        // Mono's exit can stall if the thread pool is still busy.
        Thread.Sleep(200);
    }
}
