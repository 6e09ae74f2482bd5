// Healthy: a cache of 600 keys with a long tail. Its misses are all that the program allocates.
using System;
using System.Collections.Generic;
using System.Linq;

static class HealthyLongTail {
    static readonly Dictionary<int, string> pages = new Dictionary<int, string>();
    static readonly Random dice = new Random(1);

    static void Visit() {
        int key = (int)Math.Pow(600, dice.NextDouble());
        if (!pages.ContainsKey(key)) pages[key] = string.Join(",", Enumerable.Range(key, 200));
    }

    static void Main() => Case.Rounds(_ => { for (int i = 0; i < 10; i++) Visit(); }, garbage: 0);
}
