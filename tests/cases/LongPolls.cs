// After https://github.com/OctopusDeploy/Halibut/pull/429: each poll that times out leaves its wait on a signal that is never set.
// Cause: managed Signal.set WaitAsync
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

class Signal {
    readonly TaskCompletionSource<bool> set = new TaskCompletionSource<bool>();
    public Task WaitAsync(CancellationToken token) => set.Task.ContinueWith(_ => { }, token);
}

static class LongPolls {
    static readonly Signal[] signals = Enumerable.Range(0, 8).Select(_ => new Signal()).ToArray();

    static async void Poll(Signal signal) {
        using (var source = new CancellationTokenSource()) {
            await Task.WhenAny(signal.WaitAsync(source.Token), Task.Delay(15));
            if (Case.Fixed) source.Cancel();
        }
    }

    static void Main() => Case.Rounds(_ => {
        foreach (Signal signal in signals) Poll(signal);
    });
}
