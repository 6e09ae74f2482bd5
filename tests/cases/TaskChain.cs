// After Azure/azure-iot-sdk-csharp#85: a retry continues with a call of itself, and each attempt's task waits for the next.
// Cause: managed Retry
using System.Threading.Tasks;

static class TaskChain {
    static volatile bool isDone;

    static Task Retry() {
        return Task.Delay(2).ContinueWith(attempt => isDone ? attempt : Retry()).Unwrap();
    }
    static async Task Loop() {
        while (!isDone) await Task.Delay(2);
    }

    static void Main() {
        Task retrying = Case.Fixed ? Loop() : Retry();
        Case.Rounds(_ => { });
        isDone = true;
        retrying.Wait();
    }
}
