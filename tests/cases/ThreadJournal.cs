// A per-thread journal is appended to on every request, and is cleared only in the fixed twin.
// Cause: managed Journal.pending Note
using System;
using System.Collections.Generic;

class Entry { public string Text; }

static class Journal {
    [ThreadStatic] static List<Entry> pending;

    public static void Note(string text) {
        if (pending == null) pending = new List<Entry>();
        pending.Add(new Entry { Text = text });
    }
    public static void EndRequest() { if (Case.Fixed) pending.Clear(); }
}

static class ThreadJournal {
    static void Main() => Case.Rounds(round => {
        for (int i = 0; i < 20; i++) Journal.Note("step " + i + " of " + round);
        Journal.EndRequest();
    });
}
