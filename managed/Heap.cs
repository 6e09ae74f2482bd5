using System;
using System.Reflection;
using System.Runtime.CompilerServices;

[assembly: AssemblyVersion("1.0.0.0")]
[assembly: CLSCompliant(true)]

namespace HeapBuddy {

/// <summary>
/// Marks, heap dumps and memory assertions for a program that heap-buddy is recording. No member
/// needs a test framework, and all may be called from any thread.
/// </summary>
public static class Heap {
    /// <summary>Whether heap-buddy is recording this process.</summary>
    public static bool IsRecording => Module.IsRecording;

    /// <summary>
    /// Makes a major collection and names this moment in the log, for <c>--from</c> and
    /// <c>--to</c>. It does nothing if the process is not being recorded.
    /// </summary>
    /// <param name="name">Any text. The log keeps its first 1,000 bytes.</param>
    public static void Mark(string name) {
        if (!IsRecording) return;
        if (name == null) throw new ArgumentNullException(nameof(name));
        using (Unmeasured.Start()) Module.Mark(name);
    }

    /// <summary>Writes a heap dump beside the log.</summary>
    /// <returns>The dump's path, or null if the process is not being recorded.</returns>
    /// <exception cref="InvalidOperationException">The dump could not be written.</exception>
    public static string Snapshot() {
        if (!IsRecording) return null;
        using (Unmeasured.Start()) return Module.Snapshot().Text();
    }

    /// <summary>
    /// Runs an action once, and counts every object that the calling thread allocates meanwhile.
    /// The string literals and <see cref="Type"/> objects that Mono makes at first use are left
    /// out.
    /// </summary>
    /// <param name="action">The code to measure. What it throws is passed on.</param>
    /// <returns>The counts, with the lines that allocated.</returns>
    /// <exception cref="InvalidOperationException">The process is not being recorded.</exception>
    public static Measurement Measure(Action action) {
        if (action == null) throw new ArgumentNullException(nameof(action));
        Module.RequireRecording();
        Measurement measurement;
        // Thread.Abort waits for a finally block, so each beginning has its end.
        try {
            try { } finally { Module.BeginMeasuring(); }
            action();
        } finally {
            using (Unmeasured.Start()) measurement = new Measurement(Module.EndMeasuring());
        }
        return measurement;
    }

    /// <summary>Runs an action once, and fails if the calling thread allocates in it.</summary>
    /// <param name="action">The code to measure, as for <see cref="Measure"/>.</param>
    /// <exception cref="HeapAssertionException">
    /// It allocated. The message has the types, counts and lines.
    /// </exception>
    /// <exception cref="InvalidOperationException">The process is not being recorded.</exception>
    public static void AssertNoAllocations(Action action) {
        Measurement measurement = Measure(action);
        if (measurement.Objects == 0) return;
        throw new HeapAssertionException("Expected no allocations, but there were " + measurement);
    }

    /// <summary>
    /// Collects garbage, and fails if something still holds the target. A slot on a stack that no
    /// variable accounts for is stale, and does not count.
    /// </summary>
    /// <param name="reference">A weak reference to the object that should be gone.</param>
    /// <exception cref="HeapAssertionException">
    /// The target is held. The message has the path to it from a root.
    /// </exception>
    /// <exception cref="InvalidOperationException">The process is not being recorded.</exception>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void AssertCollected(WeakReference reference) => AssertGone<object>(reference);

    /// <summary>
    /// The same as <see cref="AssertCollected(WeakReference)"/>, for a typed weak reference.
    /// </summary>
    /// <typeparam name="T">The target's type.</typeparam>
    /// <param name="reference">A weak reference to the object that should be gone.</param>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void AssertCollected<T>(WeakReference<T> reference) where T : class =>
        AssertGone<T>(reference);

    static void AssertGone<T>(object reference) where T : class {
        if (reference == null) throw new ArgumentNullException(nameof(reference));
        Module.RequireRecording();
        string failure;
        using (Unmeasured.Start()) {
            Holders.ClearDeadStack();
            failure = Holders.Describe(Holders.ReaderOf<T>(reference));
            Holders.ClearDeadStack();
        }
        if (failure != null) throw new HeapAssertionException(failure);
    }
}

}
