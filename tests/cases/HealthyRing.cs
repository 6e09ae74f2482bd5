// Healthy: a ring of frames that was made at the start, and is still filling.
class Frame { public float[] State = new float[100]; }

static class HealthyRing {
    static readonly Frame[] ring = new Frame[5000];
    static int next;

    static void Main() => Case.Rounds(_ => {
        for (int i = 0; i < 10; i++) ring[next++ % ring.Length] = new Frame();
    });
}
