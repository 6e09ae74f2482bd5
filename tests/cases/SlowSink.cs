// After https://github.com/Cimpress-MCP/serilog-sinks-awscloudwatch/pull/73: log events enter a queue without a limit faster than a poor network drains it.
// Events leave in order, so no single one stays for ever; it is the backlog that grows.
// Cause: managed SlowSink.backlog Emit
using System.Collections.Concurrent;
using System.Threading;

class LogEvent { public string Text; public object[] Values; }

static class SlowSink {
    const int QueueLimit = 500;
    static readonly ConcurrentQueue<LogEvent> backlog = new ConcurrentQueue<LogEvent>();
    static readonly SemaphoreSlim networkReady = new SemaphoreSlim(0);
    static int queued;

    static void Emit(int order) {
        if (Case.Fixed && Volatile.Read(ref queued) >= QueueLimit) return;
        Interlocked.Increment(ref queued);
        backlog.Enqueue(new LogEvent { Text = ("shipped order " + order).PadRight(240), Values = new object[] { order, 9.5m } });
    }
    static void Upload() {
        for (;;) {
            networkReady.Wait();
            LogEvent next;
            for (int i = 0; i < 70 && backlog.TryDequeue(out next); i++) {
                Interlocked.Decrement(ref queued);
                Case.Sink = next.Text;
            }
        }
    }
    static void Main() {
        new Thread(Upload) { IsBackground = true }.Start();
        Case.Rounds(round => {
            for (int i = 0; i < 110; i++) Emit(round * 110 + i);
            networkReady.Release();
        });
    }
}
