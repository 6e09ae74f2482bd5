// A plugin is loaded from its bytes for each request, and each time it is a new assembly.
// Cause: assemblies LoadPlugin
using System.IO;
using System.Reflection;

static class ReloadedPlugins {
    static readonly byte[] image = File.ReadAllBytes(typeof(ReloadedPlugins).Assembly.Location);
    static Assembly plugin;

    static void LoadPlugin() {
        if (plugin == null || !Case.Fixed) plugin = Assembly.Load(image);
        Case.Sink = plugin.GetTypes();
    }
    static void Main() => Case.Rounds(_ => LoadPlugin());
}
