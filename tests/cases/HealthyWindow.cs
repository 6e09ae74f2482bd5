// No leak: a sliding window keeps the samples of the last 55 rounds, so most of what is alive at the end is recent.
using System;
using System.Collections.Generic;

class Sample { public int Round; public double[] Values = new double[30]; }

static class HealthyWindow {
    static readonly Random random = new Random(4);
    static readonly LinkedList<Sample> window = new LinkedList<Sample>();

    static void Main() => Case.Rounds(round => {
        for (int i = random.Next(100, 300); i > 0; i--) window.AddLast(new Sample { Round = round });
        while (window.First.Value.Round <= round - 55) window.RemoveFirst();
    });
}
