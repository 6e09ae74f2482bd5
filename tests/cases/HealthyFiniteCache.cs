// No leak: a cache without eviction over 3,000 possible keys, which fills ever more slowly and saturates.
using System;
using System.Collections.Generic;

static class HealthyFiniteCache {
    static readonly Random random = new Random(1);
    static readonly Dictionary<int, string> descriptions = new Dictionary<int, string>();

    static string Describe(int product) {
        string text;
        if (!descriptions.TryGetValue(product, out text)) descriptions[product] = text = ("product " + product).PadRight(600);
        return text;
    }
    static void Main() => Case.Rounds(_ => { for (int i = 0; i < 110; i++) Case.Sink = Describe(random.Next(3000)); });
}
