using System;
using System.Globalization;
using System.Linq;
using System.Text;

namespace HeapBuddy {

/// <summary>What one thread allocated during <see cref="Heap.Measure"/>.</summary>
public sealed class Measurement {
    const int MaxLines = 20;

    readonly uint[] contexts;
    readonly long[] objects, bytes;

    /// <summary>The number of objects.</summary>
    public long Objects { get; }

    /// <summary>Their size, with their headers, and each rounded up to 8 bytes.</summary>
    public long Bytes { get; }

    internal Measurement(Reply reply) {
        contexts = new uint[reply.Number()];
        objects = new long[contexts.Length];
        bytes = new long[contexts.Length];
        for (int i = 0; i < contexts.Length; i++) {
            contexts[i] = (uint)reply.Number();
            Objects += objects[i] = reply.Number();
            Bytes += bytes[i] = reply.Number();
        }
    }

    /// <summary>Lists what was allocated.</summary>
    /// <returns>The totals, then a line for each type and line of source, largest first.</returns>
    public override string ToString() {
        using (Unmeasured.Start()) {
            string noun = Objects == 1 ? "object" : "objects";
            var text = new StringBuilder(Amount(Objects, noun, Bytes));
            if (Objects != 0 && Module.IsRecording) AppendLines(text.Append(':'));
            return text.ToString();
        }
    }

    void AppendLines(StringBuilder text) {
        Reply names = Module.Describe(contexts);
        var lines = Enumerable.Range(0, contexts.Length)
            .GroupBy(i => new { Type = names.Text(), Place = names.Text() })
            .Select(same => new {
                same.Key.Type,
                same.Key.Place,
                Objects = same.Sum(i => objects[i]),
                Bytes = same.Sum(i => bytes[i]),
            })
            .OrderByDescending(line => line.Bytes)
            .ThenBy(line => line.Place + line.Type, StringComparer.Ordinal)
            .ToList();
        foreach (var line in lines.Take(MaxLines)) {
            text.Append("\n  ").Append(Amount(line.Objects, Names.Readable(line.Type), line.Bytes));
            text.Append(", at ").Append(Names.Printable(line.Place));
        }
        if (lines.Count > MaxLines) text.Append($"\n  (and {lines.Count - MaxLines} more)");
    }

    static string Amount(long count, string noun, long size) =>
        string.Format(CultureInfo.InvariantCulture, "{0:N0} {1} ({2:N0} bytes)", count, noun, size);
}

}
