// After https://github.com/launchdarkly/dotnet-eventsource/issues/77: each timed read links a token source to the lasting one, and disposes only its timeout.
// Cause: managed LinkedTimeouts.shutdown Read
using System.Threading;

static class LinkedTimeouts {
    static readonly CancellationTokenSource shutdown = new CancellationTokenSource();

    static void Read() {
        using (var timeout = new CancellationTokenSource(6000)) {
            var either = CancellationTokenSource.CreateLinkedTokenSource(shutdown.Token, timeout.Token);
            Thread.Yield();
            if (Case.Fixed) either.Dispose();
        }
    }

    static void Main() {
        // While this waits, Mono keeps the timers that are disposed.
        using (new Timer(_ => { }, null, 5500, Timeout.Infinite)) {
            Case.Rounds(_ => {
                for (int i = 0; i < 8; i++) Read();
            });
        }
    }
}
