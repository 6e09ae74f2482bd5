// After https://github.com/aspnet/Logging/issues/821: messages pile up in an unlimited queue, as the report suspects because the writing loop has died.
// The loop dies three fifths of the way through the run.
// Cause: managed DeadWriter.outgoing Record
using System.Collections.Concurrent;
using System.IO;
using System.Threading;
using System.Threading.Tasks;

static class DeadWriter {
    static readonly BlockingCollection<string> outgoing = new BlockingCollection<string>();
    static volatile bool outage;

    static void WriteBatch() {
        if (outage) { outage = false; throw new IOException("storage is unavailable"); }
        string message;
        while (outgoing.TryTake(out message)) Case.Sink = message;
    }
    static void WriteLoop() {
        for (;;) {
            try { WriteBatch(); }
            catch (IOException) when (Case.Fixed) { }
            Thread.Sleep(90);
        }
    }
    static void Record(int round) {
        for (int i = 0; i < 80; i++) outgoing.Add($"GET /items/{round}/{i} 200".PadRight(180));
    }
    static void Main() {
        Task.Factory.StartNew(WriteLoop, TaskCreationOptions.LongRunning);
        Case.Rounds(round => {
            if (round == 120) outage = true;
            Record(round);
        });
    }
}
