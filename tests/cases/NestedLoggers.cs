// After https://github.com/serilog/serilog/issues/475: each request stores its tagged logger as the global one, which wraps all the earlier ones.
// Cause: managed Log.Global BeginRequest
using System;
using System.Collections.Generic;

class Logger {
    public Logger Inner;
    public Action<IDictionary<string, string>> Enrich;

    public Logger With(string name, string value) =>
        new Logger { Inner = this, Enrich = tags => { if (!tags.ContainsKey(name)) tags[name] = value; } };

    public void Write(string message) {
        var tags = new Dictionary<string, string> { ["Message"] = message };
        for (var logger = this; logger != null; logger = logger.Inner) logger.Enrich?.Invoke(tags);
        Case.Sink = tags;
    }
}
static class Log { public static Logger Global = new Logger(); }

static class NestedLoggers {
    static readonly Random random = new Random(5);
    static readonly string[] renderedPages = new string[400];

    static Logger BeginRequest() {
        var logger = Log.Global.With("RequestId", Guid.NewGuid().ToString());
        if (!Case.Fixed) Log.Global = logger;
        return logger;
    }
    static void Main() => Case.Rounds(round => {
        for (int i = 0; i < 15; i++) {
            var logger = BeginRequest();
            // A healthy cache with random eviction, larger than the leak.
            renderedPages[random.Next(renderedPages.Length)] = new string('p', random.Next(1000, 3000));
            if (i == 0) logger.Write("served");
        }
    });
}
