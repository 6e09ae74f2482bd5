using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace HeapBuddy {

// Decides whether anything holds the target of a weak reference.
static unsafe class Holders {
    // A thread that has signalled the end of its work may take a moment more to let go of it.
    static readonly int[] DelaysMs = { 0, 0, 2, 10, 40 };
    const int FinalizerTimeoutMs = 2000;
    const int DeadStackWords = 4096;

    // The module finds the target through this, and does not count it as a holder.
    sealed class Probe {
        public object Target;
        public long Anchor = 0;
    }

    sealed class Path {
        public string Type, Text;
        public long Context;  // plus one; 0 if the allocation was not recorded
        public bool IsOnStack, IsSettled;
    }

    // Overwrites what finished calls have left beneath the caller's frame. Later frames would
    // inherit those words, and the collector would take them for references.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void ClearDeadStack() {
        long* words = stackalloc long[DeadStackWords];
        for (int i = 0; i < DeadStackWords; i++) Volatile.Write(ref words[i], 0);
    }

    // Takes a WeakReference or a WeakReference<T>, and returns what reads its target.
    public static Func<object> ReaderOf<T>(object reference) where T : class {
        if (reference is WeakReference plain) return () => plain.Target;
        return () => ((WeakReference<T>)reference).TryGetTarget(out T target) ? target : null;
    }

    // Null if the target is gone, or only stale slots keep it.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static string Describe(Func<object> target) {
        Path path = null;
        var waited = new Stopwatch();
        for (int round = 0; round < DelaysMs.Length; round++) {
            if (DelaysMs[round] != 0) Thread.Sleep(DelaysMs[round]);
            GC.Collect();
            if (!IsAlive(target)) return null;
            // A finalizer may be what lets go of it.
            AwaitFinalizers(waited);
            if (round == 0) continue;
            var probe = new Probe();
            if (!Aim(probe, target)) return null;
            ClearDeadStack();
            path = FindPath(probe);
            if (path == null) return null;
            if (path.IsSettled) break;
            // Mono's timer thread keeps a disposed Timer until it next wakes.
            if (path.Text.Contains("Timer.Scheduler")) Task.Delay(1);
            ClearDeadStack();
        }
        return Message(path);
    }

    // The question reads the target, and so leaves it in a dead frame.
    static bool IsAlive(Func<object> target) {
        var probe = new Probe();
        bool isAlive = Aim(probe, target);
        probe.Target = null;
        ClearDeadStack();
        return isAlive;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool Aim(Probe probe, Func<object> target) => (probe.Target = target()) != null;

    // A finalizer that never returns must not hang the assertion, so all its waits share a limit.
    static void AwaitFinalizers(Stopwatch waited) {
        waited.Start();
        while (Module.IsFinalizing && waited.ElapsedMilliseconds < FinalizerTimeoutMs) {
            Thread.Sleep(1);
        }
        waited.Stop();
    }

    static Path FindPath(Probe probe) {
        Reply reply;
        try {
            fixed (long* anchor = &probe.Anchor) reply = Module.FindHolders(anchor);
        } finally {
            probe.Target = null;
        }
        string type = reply.Text();
        long context = reply.Number();
        for (long left = reply.Number(); left > 0; left--) {
            var path = new Path { Type = type, Context = context, Text = reply.Text() };
            bool isOwnStatic = reply.Flag();
            path.IsOnStack = reply.Flag();
            var slot = new StackSlot {
                Thread = reply.Number(),
                Path = path.Text,
                Type = TypeOf(new IntPtr(reply.Number())),
                IsTarget = reply.Flag(),
            };
            path.IsSettled = isOwnStatic || (path.IsOnStack && slot.Thread == 0);
            if (!path.IsOnStack || StackVariables.AccountFor(slot)) return path;
        }
        return null;
    }

    static Type TypeOf(IntPtr handle) =>
        handle == IntPtr.Zero ? null : Type.GetTypeFromHandle(*(RuntimeTypeHandle*)&handle);

    static string Message(Path path) {
        string text =
            $"Expected the {Names.Readable(path.Type)} to be collected, but it is alive." +
            "\n  held by       " + Names.Readable(path.Text);
        if (path.Context != 0) {
            Reply names = Module.Describe((uint)(path.Context - 1));
            names.Text();
            text += "\n  allocated at  " + Names.Printable(names.Text());
        }
        return text + (!path.IsOnStack ? "" :
            "\nThe path starts at a variable of a running method. If that is not the leak, set " +
            "the variable to null first.");
    }
}

}
