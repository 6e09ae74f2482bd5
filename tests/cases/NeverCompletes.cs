// After https://github.com/dotnet/corefx/pull/618: all discarding targets share one task that never ends, so it collects their continuations.
// Cause: managed DiscardTarget.never RunPipeline
using System.Collections.Generic;
using System.Threading.Tasks;

class DiscardTarget {
    static readonly Task never = new TaskCompletionSource<bool>().Task;
    public readonly Task Completion = Case.Fixed ? new TaskCompletionSource<bool>().Task : never;
}
class Pipeline { public readonly Queue<int> Input = new Queue<int>(64); public string Name; }

static class NeverCompletes {
    static void RunPipeline(int n) {
        var pipeline = new Pipeline { Name = "import " + n };
        new DiscardTarget().Completion.ContinueWith(_ => pipeline.Input.Clear());
        for (int i = 0; i < 50; i++) pipeline.Input.Enqueue(i);
        while (pipeline.Input.Count > 0) pipeline.Input.Dequeue();
    }
    static void Main() => Case.Rounds(round => { for (int i = 0; i < 12; i++) RunPipeline(round * 12 + i); });
}
