// After https://github.com/dotnet/machinelearning/issues/4914: the children are collected, but the weak references to them stay in their parent's list.
// Cause: managed WeakReference children
using System;
using System.Collections.Generic;

class Host { public string Name; public float[] Scratch = new float[200]; }

class Context {
    readonly List<WeakReference<Host>> children = new List<WeakReference<Host>>();

    public Host Register(string name) {
        var host = new Host { Name = name };
        children.Add(new WeakReference<Host>(host));
        return host;
    }
    public void Prune() {
        Host host;
        children.RemoveAll(child => !child.TryGetTarget(out host));
    }
}

static class DeadWeakReferences {
    static readonly Context context = new Context();
    static readonly List<float[]> weights = new List<float[]>();

    static void Main() {
        for (int i = 0; i < 300; i++) weights.Add(new float[2500]);
        Case.Rounds(round => {
            for (int i = 0; i < 120; i++) Case.Sink = context.Register("predict");
            if (Case.Fixed) context.Prune();
        });
    }
}
