// After https://github.com/microsoft/MixedReality-WebRTC/issues/307: each disconnection moves the queued video frames to a pool that nothing takes from.
// The leak comes in four bursts.
// Cause: managed ParkedFrames.video Decode
using System.Collections.Concurrent;

class Frame { public byte[] Pixels; }

class FrameQueue {
    const int Depth = 10;
    readonly ConcurrentQueue<Frame> ready = new ConcurrentQueue<Frame>();
    readonly ConcurrentStack<Frame> unused = new ConcurrentStack<Frame>();

    public void Decode() {
        Frame frame;
        if (ready.Count >= Depth) ready.TryDequeue(out frame);
        else if (!Case.Fixed || !unused.TryPop(out frame)) frame = new Frame { Pixels = new byte[800 * 600 * 3 / 2] };
        frame.Pixels[0]++;
        ready.Enqueue(frame);
    }
    public void Disconnect() {
        Frame frame;
        while (ready.TryDequeue(out frame)) unused.Push(frame);
    }
}

static class ParkedFrames {
    static readonly FrameQueue video = new FrameQueue();

    static void Main() => Case.Rounds(round => {
        if (round == 35 || round == 70 || round == 125 || round == 170) video.Disconnect();
        for (int i = 0; i < 4; i++) video.Decode();
    });
}
