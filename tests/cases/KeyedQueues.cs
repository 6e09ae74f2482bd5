// Each request gets a queue under its key, and the empty queue stays when the answer has come.
// Cause: managed ConcurrentQueue KeyedQueues.waits Wait
using System.Collections.Concurrent;

static class KeyedQueues {
    static readonly ConcurrentDictionary<int, ConcurrentQueue<string>> waits = new ConcurrentDictionary<int, ConcurrentQueue<string>>();
    static int requests;

    static void Wait(int key) => waits.GetOrAdd(key, _ => new ConcurrentQueue<string>()).Enqueue("caller");

    static void Answer(int key) {
        waits[key].TryDequeue(out string caller);
        if (Case.Fixed) waits.TryRemove(key, out ConcurrentQueue<string> queue);
    }

    static void Main() => Case.Rounds(_ => {
        for (int i = 0; i < 4; i++, requests++) {
            Wait(requests);
            Answer(requests);
        }
    });
}
