// After https://github.com/Bertware/bukkitgui2/issues/88: a server console keeps every log message, and separately a row for every warning.
// The rows are structs without references, so that leak is one growing array.
// Cause: managed History.messages
// Cause: managed ErrorsTab.rows
using System;
using System.Collections.Generic;

struct ErrorRow { public DateTime Time; public Guid Source; public long Line; }

static class History {
    static readonly List<string> messages = new List<string>();
    public static void Add(string message) {
        messages.Add(message);
        if (Case.Fixed && messages.Count > 1500) messages.RemoveRange(0, 500);
    }
}
static class ErrorsTab {
    static readonly List<ErrorRow> rows = new List<ErrorRow>();
    public static void Add(long line) {
        rows.Add(new ErrorRow { Time = DateTime.UtcNow, Source = Guid.Empty, Line = line });
        if (Case.Fixed && rows.Count > 300) rows.RemoveRange(0, 100);
    }
}

static class ConsoleHistory {
    static void Main() => Case.Rounds(round => {
        for (int i = 0; i < 210; i++) {
            History.Add($"[tick {round}] player {i} moved to another region");
            if (i % 3 == 0) ErrorsTab.Add(round * 210 + i);
        }
    });
}
