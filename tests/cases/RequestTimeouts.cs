// After https://github.com/ServiceStack/ServiceStack/pull/836: a finished request leaves its timeout timer running, and the timer holds the response.
// Cause: managed Timer RequestState Send
using System;
using System.Collections.Generic;
using System.IO;
using System.Threading;

class RequestState {
    public readonly MemoryStream Response = new MemoryStream();
    public Timer Deadline;
    public bool TimedOut;
    public void Abort(object unused) => TimedOut = true;
}

static class RequestTimeouts {
    static readonly Random random = new Random(3);
    static readonly Stack<byte[]> bufferPool = new Stack<byte[]>();

    static void ReadResponse(RequestState state) {
        var buffer = bufferPool.Count > 0 ? bufferPool.Pop() : new byte[8192];
        for (int reads = random.Next(1, 7); reads > 0; reads--) state.Response.Write(buffer, 0, buffer.Length);
        bufferPool.Push(buffer);
    }
    static void Send() {
        var state = new RequestState();
        state.Deadline = new Timer(state.Abort, null, 300000, Timeout.Infinite);
        ReadResponse(state);
        if (Case.Fixed) state.Deadline.Dispose();
    }
    static void Main() {
        // Mono lets go of a disposed timer only when its scheduler next wakes, which the heartbeat ensures.
        using (new Timer(_ => Case.Sink = "heartbeat", null, 50, 50))
            Case.Rounds(_ => { for (int i = 0; i < 3; i++) Send(); });
        // Mono's exit can stall if the thread pool is still busy.
        Thread.Sleep(200);
    }
}
