// Each level starts a worker, and nothing ends the worker of the level before.
// Cause: threads Pathfinder
using System.Collections.Concurrent;
using System.Threading;

class Pathfinder {
    public readonly BlockingCollection<int> Requests = new BlockingCollection<int>();
    readonly int[] grid = new int[30000];

    public Pathfinder() => new Thread(Work) { IsBackground = true }.Start();
    void Work() {
        foreach (int cell in Requests.GetConsumingEnumerable()) grid[cell]++;
    }
}

static class LevelWorkers {
    static Pathfinder current;

    static void Main() => Case.Rounds(frame => {
        if (frame % 18 == 0) {
            if (Case.Fixed) current?.Requests.CompleteAdding();
            current = new Pathfinder();
        }
        current.Requests.Add(frame);
    });
}
