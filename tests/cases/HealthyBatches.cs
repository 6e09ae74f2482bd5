// No leak: one batch fills while the other is written out, and the run ends just before a swap, with both at their fullest.
using System.Collections.Generic;

static class HealthyBatches {
    static List<string> filling = new List<string>(), writing = new List<string>();

    static void Swap() {
        var written = writing;
        written.Clear();
        writing = filling;
        filling = written;
    }
    static void Main() => Case.Rounds(round => {
        if (round % 40 == 0) Swap();
        for (int i = 0; i < 200; i++) filling.Add($"{round},{i}".PadRight(120));
    });
}
