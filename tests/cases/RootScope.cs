// After https://github.com/autofac/Autofac/issues/481: a filter resolves a disposable service from the root container, which tracks it until shutdown.
// The controller makes the same service in a request scope, where it is freed.
// Cause: managed RootScope.container Authorize
using System;
using System.Collections.Generic;

class UnitOfWork : IDisposable {
    readonly Dictionary<int, string> loaded = new Dictionary<int, string>();
    public bool Disposed;
    public void Load(int rows) { for (int id = 0; id < rows; id++) loaded[id] = "entity " + id; }
    public void Dispose() => Disposed = true;
}

class Scope : IDisposable {
    readonly Stack<IDisposable> owned = new Stack<IDisposable>();

    public T Resolve<T>() where T : new() {
        var service = new T();
        var disposable = service as IDisposable;
        if (disposable != null) owned.Push(disposable);
        return service;
    }
    public void Dispose() { while (owned.Count > 0) owned.Pop().Dispose(); }
}

static class RootScope {
    static readonly Scope container = new Scope();
    static readonly Queue<Scope> inFlight = new Queue<Scope>();

    static void Authorize(Scope request) {
        using (var work = (Case.Fixed ? request : container).Resolve<UnitOfWork>()) work.Load(12);
    }
    static void Serve() {
        var request = new Scope();
        Authorize(request);
        request.Resolve<UnitOfWork>().Load(60);
        inFlight.Enqueue(request);
        if (inFlight.Count > 150) inFlight.Dequeue().Dispose();
    }
    static void Main() => Case.Rounds(_ => { for (int i = 0; i < 15; i++) Serve(); });
}
