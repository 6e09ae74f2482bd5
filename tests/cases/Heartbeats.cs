// Each job has a heartbeat and waits for a while. One in ten returns early, and leaves it beating.
// Cause: managed Timer Job
using System.Threading;
using System.Threading.Tasks;

class Job {
    readonly byte[] work = new byte[10000];

    public async Task Run(bool fails) {
        var heartbeat = new Timer(_ => work[0]++, null, 200, 200);
        await Task.Delay(400);
        if (fails && !Case.Fixed) return;
        heartbeat.Dispose();
    }
}

static class Heartbeats {
    static void Main() => Case.Rounds(round => {
        for (int i = 0; i < 5; i++) Case.Sink = new Job().Run((5 * round + i) % 10 == 0);
    });
}
