// Healthy: players arrive ever faster, and each leaves after the same short while.
using System.Collections.Generic;

class Player { public int Until; public byte[] Inventory = new byte[5000]; }

static class HealthyRisingLoad {
    static readonly List<Player> online = new List<Player>();

    static void Main() => Case.Rounds(round => {
        for (int i = 0; i <= round / 20; i++) online.Add(new Player { Until = round + 25 });
        online.RemoveAll(player => player.Until < round);
    });
}
