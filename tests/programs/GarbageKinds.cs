// Lines whose garbage is easily taken for another kind. Each ends with the kinds that `churn` must
// give it, in alphabetical order, and after a colon with words from one of their causes.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Text;

struct Unhashed : IEquatable<Unhashed> { public bool Equals(Unhashed other) => true; }

static class GarbageKinds {
    public static object sink;

    // Roslyn gives no line to the code that makes a closure.
#line hidden
    static void Capture(int value) { sink = new Func<int>(() => value); }
#line default

    static void Main() {
        IEnumerable<int> array = new int[3];
        var list = new List<int> { 1, 2 };
        var sorted = new SortedDictionary<int, int> { [1] = 1 };
        var shared = new ConcurrentDictionary<int, int> { [1] = 1 };
        var pair = Tuple.Create(1, 2);
        var byPair = new Dictionary<Tuple<int, int>, int> { [pair] = 1 };
        var unhashed = new HashSet<Unhashed> { new Unhashed() };
        var text = new StringBuilder(100);
        for (int i = 0; i < 1000; i++) {
            foreach (int one in array) { }  // enumerator: over an interface
            foreach (var one in sorted) { }  // enumerator: sorted
            foreach (var one in shared) { }  // enumerator: this collection
            sink = string.Join(",", list);  // enumerator string_building: new string
            sink = new List<IEnumerator<int>>();  // other
            sink = new IEnumerator<int>[2];  // other
            byPair.ContainsKey(pair);  // boxing: Tuple
            unhashed.Contains(new Unhashed());  // boxing: GetHashCode
            sink = (int?)i;  // boxing: converted to object
            text.Clear().Append(i + 10);  // string_building: each number
            sink = Guid.Empty.ToString();  // string_building: turned into
            Capture(1);
            Capture(2);
        }
    }
}
