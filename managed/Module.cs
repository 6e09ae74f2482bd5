using System;
using System.Runtime.InteropServices;
using System.Text;

namespace HeapBuddy {

// The calls into the profiler module. profiler/managed_api.cpp is the other side.
static unsafe class Module {
    const string Process = "__Internal";
    const int MaxMarkLetters = 1000;

    [DllImport(Process)] static extern void heap_buddy_mark(byte* name);
    [DllImport(Process)] static extern int heap_buddy_api_is_recording();
    [DllImport(Process)] static extern void heap_buddy_api_free(IntPtr reply);
    [DllImport(Process)] static extern IntPtr heap_buddy_api_snapshot();
    [DllImport(Process)] static extern void heap_buddy_api_mute(int change);
    [DllImport(Process)] static extern void heap_buddy_api_begin_measuring();
    [DllImport(Process)] static extern IntPtr heap_buddy_api_end_measuring();
    [DllImport(Process)] static extern IntPtr heap_buddy_api_describe(uint[] contexts, int count);
    [DllImport(Process)] static extern int heap_buddy_api_is_finalizing();
    [DllImport(Process)] static extern IntPtr heap_buddy_api_find_holders(long* anchor);
    [DllImport(Process)] static extern IntPtr heap_buddy_api_name_rewrites();

    // Without the module only the first call pays for an exception.
    static bool isAbsent;

    public static bool IsRecording {
        get {
            try {
                return !isAbsent && heap_buddy_api_is_recording() != 0;
            } catch (TypeLoadException) {
                isAbsent = true;
                return false;
            }
        }
    }

    public static void RequireRecording() {
        if (IsRecording) return;
        throw new InvalidOperationException(
            "Nothing was measured, as heap-buddy is not recording this process. Start it with " +
            "'heap-buddy run -- COMMAND', or with 'mono --profile=heap-buddy'.");
    }

    // A program may mark every frame, so this makes no garbage.
    public static void Mark(string name) {
        int letters = Math.Min(name.Length, MaxMarkLetters), room = 3 * letters;
        byte* text = stackalloc byte[room + 1];
        fixed (char* first = name) text[Encoding.UTF8.GetBytes(first, letters, text, room)] = 0;
        heap_buddy_mark(text);
    }

    public static bool IsFinalizing => heap_buddy_api_is_finalizing() != 0;
    public static Reply Snapshot() => Take(heap_buddy_api_snapshot());
    public static void Mute(int change) => heap_buddy_api_mute(change);
    public static void BeginMeasuring() => heap_buddy_api_begin_measuring();
    public static Reply EndMeasuring() => Take(heap_buddy_api_end_measuring());
    public static Reply FindHolders(long* anchor) => Take(heap_buddy_api_find_holders(anchor));
    public static Reply NameRewrites() => Take(heap_buddy_api_name_rewrites());

    public static Reply Describe(params uint[] contexts) =>
        Take(heap_buddy_api_describe(contexts, contexts.Length));

    static Reply Take(IntPtr block) {
        if (block == IntPtr.Zero) throw new OutOfMemoryException();
        byte[] bytes;
        try {
            bytes = new byte[Marshal.ReadInt32(block)];
            Marshal.Copy(block + sizeof(int), bytes, 0, bytes.Length);
        } finally {
            heap_buddy_api_free(block);
        }
        var reply = new Reply(bytes);
        string error = reply.Text();
        if (error.Length != 0) throw new InvalidOperationException("heap-buddy: " + error);
        return reply;
    }
}

// Numbers and texts, encoded as in a log.
sealed class Reply {
    readonly byte[] bytes;
    int next;

    public Reply(byte[] bytes) { this.bytes = bytes; }

    public long Number() {
        long value = 0;
        for (int shift = 0; ; shift += 7) {
            value |= (bytes[next] & 0x7fL) << shift;
            if (bytes[next++] < 0x80) return value;
        }
    }

    public bool Flag() => Number() != 0;

    public string Text() {
        int length = (int)Number();
        next += length;
        return Encoding.UTF8.GetString(bytes, next - length, length);
    }
}

// Until it is disposed, what the thread allocates is this library's own, and is not measured.
struct Unmeasured : IDisposable {
    public static Unmeasured Start() {
        Module.Mute(1);
        return new Unmeasured();
    }

    public void Dispose() => Module.Mute(-1);
}

}
