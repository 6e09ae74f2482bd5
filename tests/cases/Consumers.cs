// Each session starts a consumer that waits on its queue, which is never completed.
// Cause: threads Session Open
using System.Collections.Concurrent;
using System.Threading.Tasks;

class Session {
    readonly BlockingCollection<string> outbox = new BlockingCollection<string>();
    readonly byte[] buffer = new byte[8192];

    void Consume() { foreach (var line in outbox.GetConsumingEnumerable()) buffer[0] = (byte)line.Length; }
    public void Open() {
        Task.Factory.StartNew(Consume, TaskCreationOptions.LongRunning);
        outbox.Add("hello");
    }
    public void Close() { if (Case.Fixed) outbox.CompleteAdding(); }
}

static class Consumers {
    static void Main() => Case.Rounds(round => {
        if (round % 2 != 0) return;
        var session = new Session();
        session.Open();
        session.Close();
    });
}
