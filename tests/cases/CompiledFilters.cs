// Filters are compiled and cached by their expression object, which is new each time.
// Cause: assemblies FilterFor CompiledFilters.compiled
using System;
using System.Collections.Generic;
using System.Linq.Expressions;

static class CompiledFilters {
    static readonly Dictionary<object, Func<int, bool>> compiled = new Dictionary<object, Func<int, bool>>();

    static Func<int, bool> FilterFor(Expression<Func<int, bool>> condition) {
        object key = Case.Fixed ? condition.ToString() : (object)condition;
        Func<int, bool> filter;
        if (!compiled.TryGetValue(key, out filter)) compiled[key] = filter = condition.Compile();
        return filter;
    }
    static void Main() => Case.Rounds(round => {
        for (int i = 0; i < 5; i++) Case.Sink = FilterFor(price => price > 100)(round);
    });
}
