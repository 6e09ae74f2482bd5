// A plugin runs in an AppDomain of its own, which is not unloaded when the plugin throws.
// Cause: assemblies AppDomains RunPlugin
using System;

static class Plugin {
    static readonly byte[] table = new byte[100000];
    public static void Run() => table[0] = AppDomain.CurrentDomain.FriendlyName.EndsWith("0") ? (byte) 1 : throw new ArgumentException();
}

static class KeptDomains {
    static void RunPlugin(int job) {
        var domain = AppDomain.CreateDomain("plugin" + job + "-" + job % 2);
        try {
            domain.DoCallBack(Plugin.Run);
        } catch (ArgumentException) {
            if (!Case.Fixed) return;
        }
        AppDomain.Unload(domain);
    }
    static void Main() => Case.Rounds(RunPlugin, rounds: 44);
}
