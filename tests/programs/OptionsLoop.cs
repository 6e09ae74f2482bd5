// Parses a command line and writes its help again and again: OptionsLoop.exe ROUNDS. It is compiled
// together with the source of Mono.Options, which is how that library is shipped.
using System;
using System.IO;
using Mono.Options;

static class OptionsLoop {
    static void Main(string[] arguments) {
        long sum = 0;
        var options = new OptionSet {
            { "v|verbose", "Say more about each step of the work", value => sum++ },
            { "o|out=", "Write to {FILE}", value => sum += value.Length },
            { "j=", "Run so many jobs at once", (int jobs) => sum += jobs },
            { "D:", "Define a name", (name, value) => sum += name.Length + value.Length },
            { "q", "Say nothing", value => sum++ },
        };
        string[] line = { "-v", "--out=a.txt", "-j", "4", "-DA=1", "-vq", "input.c" };
        for (int left = int.Parse(arguments[0]); left > 0; left--) {
            sum += options.Parse(line).Count;
            options.WriteOptionDescriptions(left > 1 ? TextWriter.Null : Console.Out);
        }
        Console.WriteLine(sum);
    }
}
