// No leak: an index is loaded during the first third of the run, then serves light queries.
using System.Collections.Generic;

class Article { public string Title; public int[] Terms = new int[40]; }

static class HealthyStartup {
    static readonly Dictionary<int, Article> index = new Dictionary<int, Article>();

    static void LoadShard() {
        for (int i = 0; i < 900; i++) index[index.Count] = new Article { Title = "article " + index.Count };
    }
    static void Main() {
        Case.Rounds(_ => LoadShard(), rounds: 65);
        Case.Rounds(round => Case.Sink = index[round * 97].Title.ToUpperInvariant(), rounds: 130, garbage: 10);
    }
}
