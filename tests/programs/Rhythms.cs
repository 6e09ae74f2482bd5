// Periodic work with known allocations, for sampling by time.
// Usage: Rhythms.exe frames|phases|threads|quiet ROUNDS
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

class Spark { public long A = 1, B = 2; }
unsafe struct Corners { public fixed long Values[13]; }
class Mesh { public long A; public Corners Corners = new Corners(); }
class Ticket { public long Number; }

static class Rhythms {
    public static object Sink;
    static readonly List<Ticket> tickets = new List<Ticket>();

    // A tight loop, which the allocation callback slows down several times over.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Sparks(int count) {
        for (int i = 0; i < count; i++) Sink = new Spark();
    }

    // Mostly arithmetic, which it hardly slows down.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Meshes(int count) {
        for (int i = 0; i < count; i++) {
            long value = i;
            for (int step = 0; step < 500; step++) value = value * 6364136223846793005 + 1;
            Sink = new Mesh { A = value };
        }
    }

    static void Frames(int rounds) {
        var clock = Stopwatch.StartNew();
        for (int frame = 1; frame <= rounds; frame++) {
            Sparks(40000);
            Meshes(5000);
            Thread.Sleep((int)Math.Max(0, frame * 1000L / 60 - clock.ElapsedMilliseconds));
        }
    }

    static void Phases(int rounds) {
        for (int round = 0; round < rounds; round++) {
            Sparks(400000);
            Meshes(5000);
        }
    }

    static void Main(string[] args) {
        int rounds = int.Parse(args[1]);
        if (args[0] == "frames") Frames(rounds);
        if (args[0] == "phases") Phases(rounds);
        if (args[0] == "threads") {
            var other = new Thread(() => { for (int i = 0; i < rounds; i++) Meshes(5000); });
            other.Start();
            for (int i = 0; i < rounds; i++) Sparks(400000);
            other.Join();
        }
        if (args[0] == "quiet") {
            for (int i = 0; i < rounds; i++) {
                tickets.Add(new Ticket { Number = i });
                Sparks(100);
                Thread.Sleep(2);
            }
        }
    }
}
