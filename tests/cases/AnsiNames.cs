// After https://github.com/opentk/opentk/issues/144: the strings that are marshalled for a call are never freed.
// Cause: native Marshal LookUp
using System;
using System.Runtime.InteropServices;

static class AnsiNames {
    static void LookUp(string name) {
        IntPtr text = Marshal.StringToHGlobalAnsi(name);
        if (Case.Fixed) Marshal.FreeHGlobal(text);
    }

    static void Main() => Case.Rounds(_ => {
        for (int i = 0; i < 20; i++) LookUp("lights[" + i + "].position_and_radius");
    });
}
