// The managed half of the agent: what Mono's attach mechanism runs, on its receiver thread. Its one
// argument is the module's path. It calls only the C library, which every host has.
using System;
using System.Runtime.InteropServices;
using System.Text;

static unsafe class HeapBuddyAgent {
    const int MaxDescriptor = 1 << 20;
    const int UnixFamily = 1, BothDirections = 2, NoSignal = 0x4000, BindNow = 2;

    [DllImport("__Internal")] static extern int getpid();
    [DllImport("__Internal")] static extern int getsockname(int socket, byte* name, ref int size);
    [DllImport("__Internal")] static extern int getpeername(int socket, byte* name, ref int size);
    [DllImport("__Internal")] static extern int shutdown(int socket, int how);
    [DllImport("__Internal")] static extern IntPtr send(int socket, byte[] text, IntPtr size, int flags);
    [DllImport("__Internal")] static extern IntPtr dlopen(string path, int flags);
    [DllImport("__Internal")] static extern IntPtr dlsym(IntPtr library, string name);
    [DllImport("__Internal")] static extern IntPtr dlerror();

    delegate IntPtr Attach();

    static void Main(string[] arguments) {
        int client = -1;
        // A finally block is not cut short by the abort that background threads get at exit.
        try {
        } finally {
            client = StopListener();
        }
        string failure = Environment.HasShutdownStarted ? "it is exiting" : StartModule(arguments[0]);
        if (failure == null) return;
        byte[] text = Encoding.UTF8.GetBytes(failure);
        send(client, text, (IntPtr)text.Length, NoSignal);
    }

    // Mono's receiver waits in accept() without telling the collector, so the next collection, or
    // the exit, would wait for ever. With its socket shut down it ends instead. Returns the
    // connection that it is serving.
    static int StopListener() {
        const int Capacity = 128;
        string ending = "/.mono-" + getpid().ToString(System.Globalization.CultureInfo.InvariantCulture);
        byte* name = stackalloc byte[Capacity + 1];
        int client = -1;
        bool isStopped = false;
        for (int socket = 0; socket < MaxDescriptor && (client < 0 || !isStopped); socket++) {
            int size = Capacity;
            if (getsockname(socket, name, ref size) != 0 || *(ushort*)name != UnixFamily) continue;
            name[Math.Min(size, Capacity)] = 0;
            if (!new string((sbyte*)name + sizeof(ushort)).EndsWith(ending, StringComparison.Ordinal)) continue;
            if (getpeername(socket, name, ref size) == 0) {
                client = socket;
            } else {
                isStopped = shutdown(socket, BothDirections) == 0;
            }
        }
        return client;
    }

    // Returns null, or what went wrong.
    static string StartModule(string path) {
        // Mono binds an import at its first call, which would clear a pending message.
        dlerror();
        IntPtr module = dlopen(path, BindNow);
        IntPtr entry = module != IntPtr.Zero ? dlsym(module, "heap_buddy_attach") : IntPtr.Zero;
        if (entry == IntPtr.Zero) return Marshal.PtrToStringAnsi(dlerror()) ?? "cannot load " + path;
        return Marshal.PtrToStringAnsi(Marshal.GetDelegateForFunctionPointer<Attach>(entry)());
    }
}
