// Each request builds its rule into a new assembly, and TypeDescriptor remembers each rule's type.
// Cause: assemblies Build
using System;
using System.ComponentModel;
using System.Reflection;
using System.Reflection.Emit;

static class DescribedRules {
    static Type rule;

    static Type Build(string name) {
        var assembly = AppDomain.CurrentDomain.DefineDynamicAssembly(new AssemblyName(name), AssemblyBuilderAccess.Run);
        return assembly.DefineDynamicModule(name).DefineType("Rule", TypeAttributes.Public).CreateType();
    }
    static void Evaluate(int number) {
        if (rule == null || !Case.Fixed) rule = Build("rule" + number);
        Case.Sink = TypeDescriptor.GetProperties(rule);
    }
    static void Main() => Case.Rounds(Evaluate);
}
