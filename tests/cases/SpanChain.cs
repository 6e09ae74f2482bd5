// After nats-io/nats.net#1225: the read loop starts a span for each watch message and never ends it, so each becomes the parent of the next through an AsyncLocal.
// Cause: managed Span Parent
using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

class Span {
    static readonly AsyncLocal<Span> current = new AsyncLocal<Span>();
    public Span Parent;
    public string Name;
    public List<KeyValuePair<string, string>> Tags = new List<KeyValuePair<string, string>>();

    public static Span Start(string name) {
        var s = new Span { Name = name, Parent = current.Value };
        current.Value = s;
        return s;
    }
    public void End() { current.Value = Parent; }
}

class Reader {
    public bool EndAll;
    readonly Dictionary<string, byte[]> bucket = new Dictionary<string, byte[]>();
    readonly Random rnd = new Random(6);

    Span Build(string subject) {
        var s = Span.Start("receive " + subject);
        s.Tags.Add(new KeyValuePair<string, string>("subject", subject));
        s.Tags.Add(new KeyValuePair<string, string>("size", rnd.Next(900).ToString()));
        return s;
    }

    public async Task Loop(int reads) {
        while (reads-- > 0) {
            await Task.Delay(rnd.Next(1, 9)).ConfigureAwait(false);
            for (int m = rnd.Next(120); m > 0; m--) {
                bool watch = rnd.Next(8) == 0;
                string subject = (watch ? "kv.item." : "orders.") + rnd.Next(600);
                var span = Build(subject);
                var body = new byte[rnd.Next(200, 3000)];
                if (watch) bucket[subject] = body;
                if (!watch || EndAll) span.End();
            }
        }
    }
}

static class SpanChain {
    static void Main() {
        var reader = new Reader { EndAll = Case.Fixed };
        Task.Run(() => reader.Loop(1200)).GetAwaiter().GetResult();
    }
}
