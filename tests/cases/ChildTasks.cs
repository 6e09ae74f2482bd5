// After https://github.com/mono/mono/pull/982: an operation that starts its next round as a child task keeps all its ancestors.
// Cause: managed attached Receive
using System.Threading;
using System.Threading.Tasks;

static class ChildTasks {
    static void Receive() {
        var options = Case.Fixed ? TaskCreationOptions.None : TaskCreationOptions.AttachedToParent;
        Task.Factory.StartNew(_ => {
            Thread.Sleep(4);
            if (!isOver) Receive();
            else Thread.Sleep(100);
        }, new byte[600], options);
    }

    static volatile bool isOver;

    static void Main() {
        Receive();
        Case.Rounds(_ => { });
        isOver = true;
    }
}
