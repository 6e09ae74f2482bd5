// Each export opens a journal, and a list of writers keeps it and its descriptor.
// Cause: managed|descriptors Export
using System.Collections.Generic;
using System.IO;

static class OpenJournals {
    static readonly List<TextWriter> writers = new List<TextWriter>();
    static void Export() {
        var journal = new StreamWriter(new FileStream("/dev/null", FileMode.Open, FileAccess.Write, FileShare.ReadWrite));
        journal.Write("exported");
        if (Case.Fixed) journal.Dispose();
        else writers.Add(journal);
    }
    static void Main() => Case.Rounds(_ => Export());
}
