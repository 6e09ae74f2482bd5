// After https://github.com/serilog/serilog/issues/124: scopes closed in the order they were opened leave a property on the ambient stack each time.
// The stack lives in an AsyncLocal of the main thread.
// Cause: managed ScopeNode HandleMessage
using System;
using System.Collections.Generic;
using System.Threading;

class ScopeNode { public ScopeNode Below; public string Name; public object Value; }

class LogScope : IDisposable {
    static readonly AsyncLocal<ScopeNode> top = new AsyncLocal<ScopeNode>();
    readonly ScopeNode restore = top.Value;

    public LogScope(string name, object value) { top.Value = new ScopeNode { Below = restore, Name = name, Value = value }; }
    public void Dispose() => top.Value = restore;
}

static class LogScopes {
    static void HandleMessage(int n) {
        var scopes = new List<LogScope> { new LogScope("Attempt", n), new LogScope("Queue", "orders") };
        Case.Sink = "handled " + n;
        if (Case.Fixed) scopes.Reverse();
        foreach (var scope in scopes) scope.Dispose();
    }
    static void Main() => Case.Rounds(round => { for (int i = 0; i < 60; i++) HandleMessage(round * 60 + i); });
}
