// After https://github.com/DIPSAS/Dapper.Oracle/pull/74: a cache's comparer has its null test backwards, so every look-up misses and adds an entry.
// Three threads share the cache.
// Cause: managed Setters.byProperty
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Linq;
using System.Threading;

class PropertyKey { public Type Owner; public string Name; }
class Setter { public string Description; public object[] Arguments = new object[6]; }

class PropertyKeyComparer : IEqualityComparer<PropertyKey> {
    public bool Equals(PropertyKey a, PropertyKey b) {
        bool undecidable = Case.Fixed ? a == null || b == null : a != null && b != null;
        return undecidable ? a == b : a.Owner == b.Owner && a.Name == b.Name;
    }
    public int GetHashCode(PropertyKey key) => key.Name.GetHashCode();
}

static class Setters {
    static readonly ConcurrentDictionary<PropertyKey, Setter> byProperty =
        new ConcurrentDictionary<PropertyKey, Setter>(new PropertyKeyComparer());

    public static Setter For(Type owner, string name) => byProperty.GetOrAdd(
        new PropertyKey { Owner = owner, Name = name }, key => new Setter { Description = key.Owner + "." + key.Name });
}

static class UnequalKeys {
    static void RunQueries() => Case.Rounds(round => {
        for (int column = 0; column < 24; column++) Case.Sink = Setters.For(typeof(Uri), "Column" + column);
    }, rounds: 180, garbage: 100);

    static void Main() {
        var workers = Enumerable.Range(0, 3).Select(_ => new Thread(RunQueries)).ToList();
        workers.ForEach(worker => worker.Start());
        workers.ForEach(worker => worker.Join());
    }
}
