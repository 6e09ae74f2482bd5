// The program's own list lies in a table of the framework, as one in a web site's session does.
// Cause: managed Cart Main
using System.Collections.Generic;
using System.Runtime.Caching;

class Cart { public byte[] Lines = new byte[3000]; }

static class StoredCarts {
    static void Main() {
        MemoryCache.Default["open"] = new List<Cart>();
        Case.Rounds(_ => {
            var open = (List<Cart>) MemoryCache.Default["open"];
            open.Add(new Cart());
            if (Case.Fixed && open.Count > 10) open.RemoveAt(0);
        });
    }
}
