using System;
using System.Diagnostics;

// Counts the frames. At the end it prints what those after the first tenth took, in microseconds:
// the median, the 99th percentile, and the processor time of all threads for each.
class FrameClock {
    readonly long[] ticks;
    readonly int warmUp;
    long lastTick;
    TimeSpan warmUpCpu;

    public FrameClock(int frames) {
        warmUp = frames / 10;
        ticks = new long[frames - warmUp];
    }

    public int Frame { get; private set; }

    // False after the last frame.
    public bool Tick() {
        long now = Stopwatch.GetTimestamp();
        if (Frame >= warmUp) ticks[Frame - warmUp] = now - lastTick;
        if (++Frame == warmUp) warmUpCpu = CpuTime();
        if (Frame % 120 == 0) Console.WriteLine("frame " + Frame);
        lastTick = Stopwatch.GetTimestamp();
        if (Frame < warmUp + ticks.Length) return true;

        double cpu = (CpuTime() - warmUpCpu).TotalMilliseconds * 1000 / ticks.Length;
        Array.Sort(ticks);
        Console.WriteLine(FormattableString.Invariant($"times {Percentile(50)} {Percentile(99)} {cpu}"));
        return false;
    }

    static TimeSpan CpuTime() {
        using (Process self = Process.GetCurrentProcess()) return self.TotalProcessorTime;
    }

    double Percentile(int share) { return ticks[ticks.Length * share / 100] * 1e6 / Stopwatch.Frequency; }
}
