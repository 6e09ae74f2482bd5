// After JamesNK/Newtonsoft.Json#2089: a class is emitted for each message, and a library keeps what it learns of each.
// Cause: assemblies Emit
using System;
using System.ComponentModel;
using System.Reflection;
using System.Reflection.Emit;

static class EmittedTypes {
    static Type row;

    static Type Emit(int number) {
        var assembly = AppDomain.CurrentDomain.DefineDynamicAssembly(new AssemblyName("Rows" + number), AssemblyBuilderAccess.Run);
        var type = assembly.DefineDynamicModule("rows").DefineType("Row", TypeAttributes.Public);
        type.DefineField("Name", typeof(string), FieldAttributes.Public);
        return type.CreateType();
    }

    static void Main() => Case.Rounds(round => {
        if (row == null || !Case.Fixed) row = Emit(round);
        TypeDescriptor.GetProperties(Activator.CreateInstance(row));
    });
}
