// After https://github.com/jet/propulsion/pull/217: the wait that loses a Task.WhenAny is never cancelled and stays registered with the shutdown token.
// Cause: managed LosingWaits.stopping AwaitWork
using System.Threading;
using System.Threading.Tasks;

static class LosingWaits {
    static readonly CancellationTokenSource stopping = new CancellationTokenSource();

    static void AwaitWork(CancellationToken token) {
        var work = new TaskCompletionSource<int>();
        var first = Task.WhenAny(work.Task, Task.Delay(Timeout.Infinite, token));
        work.SetResult(1);
        first.Wait();
    }
    static void Schedule() {
        if (!Case.Fixed) { AwaitWork(stopping.Token); return; }
        using (var cycle = CancellationTokenSource.CreateLinkedTokenSource(stopping.Token)) {
            AwaitWork(cycle.Token);
            cycle.Cancel();
        }
    }
    static void Main() => Case.Rounds(_ => { for (int i = 0; i < 20; i++) Schedule(); });
}
