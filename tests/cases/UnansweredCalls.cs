// After https://github.com/BarRaider/obs-websocket-dotnet/pull/147: a call that times out stays in the table of calls waiting for a reply.
// Three calls in a hundred get no reply; the rest wait up to 15 rounds in the same table.
// Cause: managed UnansweredCalls.waiting Send
using System;
using System.Collections.Generic;
using System.Threading.Tasks;

class Call { public string Id; public int DueRound; public bool Lost; }

static class UnansweredCalls {
    const int TimeoutRounds = 16;
    static readonly Random random = new Random(11);
    static readonly Dictionary<string, TaskCompletionSource<string>> waiting = new Dictionary<string, TaskCompletionSource<string>>();
    static readonly List<Call> onTheWire = new List<Call>();

    static void Send(int round) {
        var call = new Call { Id = Guid.NewGuid().ToString(), Lost = random.Next(100) < 3 };
        call.DueRound = round + (call.Lost ? TimeoutRounds : random.Next(1, TimeoutRounds));
        waiting[call.Id] = new TaskCompletionSource<string>(state: new byte[1200]);
        onTheWire.Add(call);
    }
    static void Finish(Call call) {
        if (!call.Lost) waiting[call.Id].SetResult("ok");
        if (!call.Lost || Case.Fixed) waiting.Remove(call.Id);
    }
    static void Main() => Case.Rounds(round => {
        for (int i = 0; i < 120; i++) Send(round);
        foreach (var call in onTheWire) if (call.DueRound == round) Finish(call);
        onTheWire.RemoveAll(call => call.DueRound == round);
    });
}
