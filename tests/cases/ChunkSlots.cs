// After https://github.com/mono/mono/pull/1992: an endless response sets each consumed chunk to null in its list, and never removes the slot.
// Cause: managed ChunkSlots.camera chunks
using System.Collections;

class ChunkedReader {
    readonly ArrayList chunks = new ArrayList();
    int next;

    public void Receive(int length) => chunks.Add(new byte[length]);
    public void Drain() {
        for (; next < chunks.Count; next++) {
            Case.Sink = chunks[next];
            chunks[next] = null;
        }
        if (Case.Fixed) { chunks.RemoveRange(0, next); next = 0; }
    }
}

static class ChunkSlots {
    static readonly ChunkedReader camera = new ChunkedReader();

    static void Main() => Case.Rounds(_ => {
        camera.Drain();
        for (int i = 0; i < 300; i++) camera.Receive(64 + i);
    });
}
