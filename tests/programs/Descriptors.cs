// Opens descriptors in many ways, and leaves a known number open at each marked line.
using System;
using System.Collections.Generic;
using System.IO;
using System.Net;
using System.Net.Sockets;
using System.Runtime.InteropServices;
using System.Threading;

static class Descriptors {
    [DllImport("planted")] static extern void plant_descriptors();
    [DllImport("planted")] static extern void close_descriptors_unseen();
    [DllImport("planted")] static extern int check_descriptor_behaviour();
    [DllImport("libc")] static extern int dup(int descriptor);

    static readonly List<object> kept = new List<object>();

    static void Files() {
        for (int i = 0; i < 50; i++) {
            var file = File.Create("file" + i); // line:file
            if (i % 5 == 0) file.Dispose();
            else kept.Add(file);
        }
    }

    static void Sockets() {
        var listener = new TcpListener(IPAddress.Loopback, 0);
        listener.Start();
        for (int i = 0; i < 20; i++) {
            using (var client = new Socket(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp)) {
                client.Connect(listener.LocalEndpoint);
                kept.Add(listener.AcceptSocket()); // line:accept
            }
        }
        listener.Stop();
    }

    // The thread's stack goes with it, so nothing can pin the files that it drops.
    static void Dropped() {
        var thread = new Thread(() => {
            for (int i = 0; i < 8; i++) {
                var file = File.OpenRead("file0"); // line:dropped
                if (i == 0) kept.Add(file);
            }
        });
        thread.Start();
        thread.Join();
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }

    static int Main() {
        Files();
        Sockets();
        Dropped();
        for (int i = 0; i < 3; i++) dup(0); // line:direct
        plant_descriptors(); // line:library
        int fault = check_descriptor_behaviour(); // line:behaviour
        close_descriptors_unseen(); // line:unseen
        return fault;
    }
}
