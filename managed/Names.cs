using System;
using System.Text.RegularExpressions;

namespace HeapBuddy {

// Names as the analyzer's reports spell them.
static class Names {
    static readonly Lazy<Tuple<Regex, string>[]> rewrites =
        new Lazy<Tuple<Regex, string>[]>(ReadRewrites);

    static Tuple<Regex, string>[] ReadRewrites() {
        Reply reply = Module.NameRewrites();
        var all = new Tuple<Regex, string>[reply.Number()];
        for (int i = 0; i < all.Length; i++) {
            all[i] = Tuple.Create(new Regex(reply.Text()), reply.Text().Replace('\\', '$'));
        }
        return all;
    }

    // Takes a type, or a path of types and fields.
    public static string Readable(string text) {
        if (text.Contains("__") || text.Contains("<>")) {
            foreach (var one in rewrites.Value) text = one.Item1.Replace(text, one.Item2);
        }
        return Printable(text);
    }

    // A message goes to a terminal or into a runner's XML, and a name may hold any character.
    public static string Printable(string text) {
        for (int i = text.Length - 1; i >= 0; i--) {
            if (!char.IsControl(text[i])) continue;
            text = text.Substring(0, i) + $"\\x{(int)text[i]:x2}" + text.Substring(i + 1);
        }
        return text;
    }
}

}
