// No leak: sessions expire after 25 idle rounds and are swept every tenth round; a few regular users keep theirs throughout.
using System;
using System.Collections.Generic;
using System.Linq;

class Visit { public int LastSeen; public byte[] State = new byte[1500]; }

static class HealthySessions {
    static readonly Random random = new Random(6);
    static readonly Dictionary<string, Visit> visits = new Dictionary<string, Visit>();

    static void Touch(string user, int round) {
        Visit visit;
        if (!visits.TryGetValue(user, out visit)) visits[user] = visit = new Visit();
        visit.LastSeen = round;
    }
    static void Main() => Case.Rounds(round => {
        for (int i = 0; i < 50; i++) Touch($"guest-{round}-{i}", round);
        for (int i = 0; i < 30; i++) Touch("member-" + random.Next(200), round);
        if (round % 10 != 0) return;
        foreach (var expired in visits.Where(pair => round - pair.Value.LastSeen > 25).ToList()) visits.Remove(expired.Key);
    });
}
