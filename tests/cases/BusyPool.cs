// The members of a bounded pool keep their warnings, and one of them is always in use.
// Cause: managed Renderer.warnings Render
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Threading;

class Renderer {
    readonly LinkedList<string> warnings = new LinkedList<string>();
    readonly char[] scratch = new char[20000];

    public void Render() => warnings.AddLast(new string(scratch, 0, 60));
    public void Reset() {
        if (Case.Fixed) warnings.Clear();
    }
}

static class BusyPool {
    static readonly BlockingCollection<Renderer> pool = new BlockingCollection<Renderer>();

    static void Work() {
        for (;;) {
            Renderer renderer = pool.Take();
            renderer.Render();
            Thread.Sleep(2);
            renderer.Reset();
            pool.Add(renderer);
        }
    }

    static void Main() {
        for (int i = 0; i < 16; i++) pool.Add(new Renderer());
        new Thread(Work) { IsBackground = true }.Start();
        Case.Rounds(_ => { });
    }
}
