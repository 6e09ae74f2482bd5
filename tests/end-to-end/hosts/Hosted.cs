// A program with known allocations, for the hosts that embed Mono.
using System;
using System.Collections.Generic;
using System.Reflection.Emit;
using System.Runtime.InteropServices;
using System.Threading;

public class Marker {}
public class Odd {}
public class Even {}

// The finalizer thread frees dynamic methods, but only wakes for an object to finalize.
class Finalizable { ~Finalizable() {} }

// What uWSGI's plugin looks up in its main assembly. Debian does not ship the real one.
namespace uwsgi {
    public class uWSGIApplication {
        public uWSGIApplication(string mountPoint, string folder) {}
        public void Request() {}
    }
    public class uWSGIRequest { public string filepath; }
    public class api {}
}

static class Hosted {
    static readonly List<object> kept = new List<object>();

    [DllImport("libc")] static extern int getchar();
    [DllImport("libc")] static extern long write(int descriptor, string text, long length);

    static void Fill() {
        for (int i = 0; i < 3000; i++) {
            var marker = new Marker();
            if (i % 3 == 0) kept.Add(marker);
        }
    }

    static void RunDynamic(int number) {
        Type made = number % 2 == 0 ? typeof(Even) : typeof(Odd);
        var method = new DynamicMethod("Dynamic" + number, typeof(object), Type.EmptyTypes, made);
        ILGenerator code = method.GetILGenerator();
        code.Emit(OpCodes.Newobj, made.GetConstructor(Type.EmptyTypes));
        code.Emit(OpCodes.Ret);
        var make = (Func<object>)method.CreateDelegate(typeof(Func<object>));
        for (int i = 0; i <= number % 7; i++) make();
        new Finalizable();
    }

    static int Main(string[] arguments) {
        string scenario = arguments.Length > 0 ? arguments[0] : "";
        // On a thread that ends, so that no stack keeps the garbage.
        var filler = new Thread(Fill);
        filler.Start();
        filler.Join();
        for (int number = 0; scenario == "dynamic" && number < 400; number++) {
            RunDynamic(number);
            if (number % 50 != 49) continue;
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        if (scenario == "wait") {
            write(1, "ready\n", 6);
            getchar();
        }
        GC.Collect();
        return 5;
    }
}
