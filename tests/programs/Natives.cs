// Native allocations of known size, made through tests/tools/planted.cpp. The argument names the scenario.
using System;
using System.Collections.Generic;
using System.Linq.Expressions;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Marker { }

class Wrapper {
    readonly IntPtr block = Natives.Touched(100000);
    ~Wrapper() { Marshal.FreeHGlobal(block); }
}

class Stuck {
    ~Stuck() { Thread.Sleep(Timeout.Infinite); } // line:stuck
}

static class Natives {
    [DllImport("planted")] static extern void plant_family();
    [DllImport("planted")] static extern void plant_mappings();
    [DllImport("planted")] static extern void plant_on_threads(int count);
    [DllImport("planted")] static extern void plant_many(int count);
    [DllImport("planted")] static extern void plant_stack();
    [DllImport("planted")] static extern void free_through_stored_pointer();
    [DllImport("planted")] static extern int check_behaviour();
    [DllImport("planted")] static extern void load_and_unload(string name);
    [DllImport("planted")] static extern void plant_extensions();
    [DllImport("planted")] static extern void plant_shared_mapping();
    [DllImport("planted")] static extern void plant_unjoined_thread();
    [DllImport("planted")] static extern void plant_c11_thread();
    [DllImport("planted")] static extern void release_threads();
    [DllImport("planted")] static extern void look_up_while_listing();
    [DllImport("planted")] static extern int plugin_keeps_its_allocator();
    [DllImport("planted")] static extern int finds_next_copy();
    [DllImport("libc")] static extern IntPtr malloc(IntPtr bytes);
    [DllImport("libc")] static extern void free(IntPtr block);

    static readonly byte[] filler = new byte[100000];
    public static object sink;

    public static IntPtr Touched(int bytes) {
        var block = Marshal.AllocHGlobal(bytes); // line:touched
        Marshal.Copy(filler, 0, block, bytes);
        return block;
    }

    static void Family() { for (int i = 0; i < 100; i++) plant_family(); } // line:family
    static void Direct() { for (int i = 0; i < 50; i++) malloc((IntPtr)300); }
    static void Texts() { for (int i = 0; i < 70; i++) Marshal.StringToHGlobalAnsi("nine char"); }

    static void Rounds(Action step) {
        // Rounds keep to a schedule, so that growth stays steady while the machine is busy.
        var clock = System.Diagnostics.Stopwatch.StartNew();
        for (int round = 1; round <= 100; round++) {
            step();
            Thread.Sleep((int)Math.Max(0, round * 10 - clock.ElapsedMilliseconds));
        }
    }

    // Threads, libraries and blocks come and go during collections.
    static void Race() {
        var threads = new List<Thread>();
        foreach (var work in new Action[] { () => plant_on_threads(2), () => plant_many(5000), () => load_and_unload("libxml2.so.2"),
                                            () => { if (check_behaviour() != 0) Environment.Exit(3); }, () => GC.Collect() }) {
            var repeated = work;
            threads.Add(new Thread(() => { for (int i = 0; i < 15; i++) repeated(); }));
        }
        threads.ForEach(thread => thread.Start());
        threads.ForEach(thread => thread.Join());
    }

    static int UseLoader() {
        for (int i = 0; i < 10; i++) {
            look_up_while_listing();
            if (plugin_keeps_its_allocator() == 0) return 3;
        }
        return 0;
    }

    // Each value of `path` has a stack of its own.
    static void Branch(int path, int depth) {
        if (depth == 0) free(malloc((IntPtr)100));
        else if (path % 2 == 0) Branch(path / 2, depth - 1);
        else Turn(path / 2, depth - 1);
        sink = null;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Turn(int path, int depth) { Branch(path, depth); sink = null; }

    static void Compile() {
        for (int i = 0; i < 60; i++)
            sink = Expression.Lambda<Func<int>>(Expression.Constant(i)).Compile()(); // line:compile
        GC.Collect();
    }

    static int Main(string[] arguments) {
        for (int i = 0; i < 1000; i++) sink = new Marker();
        switch (arguments[0]) {
        case "planted":
            Family();
            Direct();
            Texts();
            plant_mappings();
            plant_on_threads(4);
            break;
        case "many": plant_many(3000000); break;
        case "unusual":
            plant_stack();
            free_through_stored_pointer();
            load_and_unload("libxml2.so.2");
            break;
        case "behaviour": return check_behaviour();
        case "race": Race(); break;
        case "loader": return UseLoader();
        case "extensions": plant_extensions(); break;
        case "shared": Rounds(plant_shared_mapping); break;
        case "engine":
            Rounds(() => { plant_shared_mapping(); Family(); });
            return finds_next_copy() == 1 ? 0 : 3;
        case "threads":
            Rounds(() => {
                plant_unjoined_thread(); // line:unjoined
                plant_c11_thread(); // line:c11
                release_threads();
            });
            break;
        case "sites":
            for (int path = 0; path < 70000; path++) Branch(path, 17);
            Rounds(() => { Touched(100000); malloc((IntPtr)5000); }); // line:late
            break;
        case "compiles": Rounds(Compile); break;
        case "leaks":
            Rounds(() => { for (int i = 0; i < 4; i++) Touched(100000); });
            break;
        case "waits":
            Rounds(() => Touched(100000));
            Console.WriteLine("full");
            Console.ReadLine();
            break;
        case "undisposed":
            Rounds(() => { sink = new Wrapper(); sink = new byte[200000]; });
            break;
        case "counted":
            Rounds(() => {
                GCHandle.Alloc(new byte[1000], GCHandleType.Pinned); // line:handle
                new Thread(() => Thread.Sleep(Timeout.Infinite)) { IsBackground = true }.Start(); // line:thread
            });
            break;
        case "stuck":
            var maker = new Thread(() => new Stuck());
            maker.Start();
            maker.Join();
            GC.Collect();
            Console.WriteLine("full");
            Console.ReadLine();
            break;
        }
        return 0;
    }
}
