// After https://github.com/NLog/NLog/issues/1689: a property makes a new wrapper on each read, and each wrapper subscribes to the domain's events.
// Cause: managed DomainWrapper ResolvePath
using System;
using System.Collections.Generic;
using System.IO;

class DomainWrapper {
    static DomainWrapper shared;
    public readonly string BaseDirectory;
    public bool Closing;

    DomainWrapper(AppDomain domain) {
        BaseDirectory = domain.BaseDirectory;
        domain.ProcessExit += OnClosing;
        domain.DomainUnload += OnClosing;
    }
    void OnClosing(object sender, EventArgs e) => Closing = true;

    public static DomainWrapper Current {
        get {
            if (!Case.Fixed || shared == null) shared = new DomainWrapper(AppDomain.CurrentDomain);
            return shared;
        }
    }
}

static class ExitHooks {
    static readonly List<string> unflushed = new List<string>();

    static string ResolvePath(string name) {
        if (Path.IsPathRooted(name)) return name;
        return Path.Combine(DomainWrapper.Current.BaseDirectory, name + ".log");
    }
    static void Main() => Case.Rounds(round => {
        for (int i = 0; i < 2; i++) Case.Sink = ResolvePath("tenant" + i);
        for (int i = 0; i < 40; i++) unflushed.Add($"batch {round}: wrote record {i}");
        if (round % 23 == 22) unflushed.Clear();
    });
}
