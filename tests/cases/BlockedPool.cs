// After mono/mono#21000: some handshakes get no answer, and a pool thread waits for each without a timeout.
// Cause: threads Handshake
using System.Threading;
using System.Threading.Tasks;

static class BlockedPool {
    static readonly ManualResetEventSlim answer = new ManualResetEventSlim();

    static void Handshake() {
        var reply = new byte[16384];
        answer.Wait(Case.Fixed ? 30 : Timeout.Infinite);
        Case.Sink = reply;
    }

    static void Main() {
        Case.Rounds(round => {
            if (round % 2 == 0) Task.Run(() => Handshake());
        }, 800, 100);
    }
}
