using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Reflection;
using System.Threading;

namespace HeapBuddy {

// A word on a thread's stack that leads to the target.
sealed class StackSlot {
    public long Thread;    // Mono's id for it; 0 for the calling thread
    public string Path;    // from the stack to the target
    public Type Type;      // of the object that it refers to; null for another AppDomain's
    public bool IsTarget;  // whether that object is the target itself
}

// Tells a reference on a stack from a stale word. Mono does not know which is which, so this asks
// whether one of the thread's running methods has a variable that could be that word.
static class StackVariables {
    const BindingFlags Members =
        BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance;

    public static bool AccountFor(StackSlot slot) {
        if (slot.Type == null) return false;
        if (slot.Thread != 0) return AccountForOtherThread(slot);
        var fitting = VariablesOf(new StackTrace(false)).Where(one => CanHold(one.Type, slot.Type));
        // The target itself is the likeliest stale word, so a fitting type is not enough for it.
        if (slot.IsTarget) return fitting.Any(one => one.IsWatched && one.IsUsedLater);
        return fitting.Any(one =>
            one.IsUsedLater || (!one.IsCleared && one.Type != typeof(object)));
    }

    // Another thread's frames cannot be had: Mono's Thread.Mono_GetStackTraces crashes if any thread
    // starts or ends meanwhile. So only the runtime's own threads are known to be idle.
    static bool AccountForOtherThread(StackSlot slot) {
        Func<string, bool> isNamed = name =>
            slot.Path.StartsWith($"stack of \"{name}\"", StringComparison.Ordinal);
        if (isNamed("Thread Pool Worker")) return IsPoolBusy();
        if (isNamed("Finalizer")) return Module.IsFinalizing;
        return !isNamed("Timer-Scheduler") && !isNamed("Thread Pool I/O Selector");
    }

    static bool IsPoolBusy() {
        ThreadPool.GetMaxThreads(out int all, out int ports);
        ThreadPool.GetAvailableThreads(out int idle, out ports);
        return all - idle > (Thread.CurrentThread.IsThreadPoolThread ? 1 : 0);
    }

    static StackFrame[] FramesOf(StackTrace trace) => trace.GetFrames() ?? new StackFrame[0];

    // The program's frames end where a test runner or another AppDomain called it.
    static IEnumerable<Variable> VariablesOf(StackTrace trace) {
        bool isInProgram = false;
        foreach (StackFrame frame in FramesOf(trace)) {
            MethodBase method = frame.GetMethod();
            string space = method?.DeclaringType?.Namespace ?? "";
            if (space.StartsWith("System.Runtime.Remoting", StringComparison.Ordinal) ||
                (isInProgram && space == "System.Reflection")) {
                yield break;
            }
            if (!IsOwn(method)) continue;
            isInProgram = true;
            foreach (Variable one in MethodCode.VariablesAt(method, frame.GetILOffset())) {
                yield return one;
            }
        }
    }

    // Mono aborts if it is asked for the body of one of its wrappers, which have no token.
    static bool IsOwn(MethodBase method) {
        Assembly assembly = method?.DeclaringType?.Assembly;
        if (assembly == null || assembly.IsDynamic) return false;
        string family = assembly.GetName().Name.Split('.')[0];
        return family != "mscorlib" && family != "System" && family != "HeapBuddy" &&
            (method.MetadataToken & 0xffffff) != 0;
    }

    static bool CanHold(Type variable, Type held) {
        if (variable.IsAssignableFrom(held)) return true;
        // Code that several instantiations share does not tell which of them is running.
        if (variable.ContainsGenericParameters && !variable.IsValueType) {
            return !variable.IsGenericType || Lineage(held).Any(type => type.IsGenericType &&
                type.GetGenericTypeDefinition() == variable.GetGenericTypeDefinition());
        }
        return variable.IsValueType && !variable.IsPrimitive &&
            variable.GetFields(Members).Any(field =>
                field.FieldType != typeof(object) && CanHold(field.FieldType, held));
    }

    static IEnumerable<Type> Lineage(Type type) {
        foreach (Type one in type.GetInterfaces()) yield return one;
        for (; type != null; type = type.BaseType) yield return type;
    }
}

}
