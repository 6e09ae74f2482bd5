// After restsharp/RestSharp#1685: token sources whose timeout is 25 days away are never disposed.
// Cause: managed Execute
using System.Threading;

static class EndlessTimeouts {
    static readonly Timer heartbeat = new Timer(_ => { }, null, 50, 50);

    static void Execute() {
        var timeout = new CancellationTokenSource(int.MaxValue);
        if (Case.Fixed) timeout.Dispose();
    }

    static void Main() {
        Case.Rounds(_ => { for (int i = 0; i < 5; i++) Execute(); });
        heartbeat.Dispose();
    }
}
