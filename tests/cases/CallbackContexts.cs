// A normal handle passes a context to native code, and is not freed when the callback has run.
// Cause: gc_handles Submit
using System.Runtime.InteropServices;

class Request { public string Path; public byte[] Body = new byte[700]; }

static class CallbackContexts {
    static Request Parse(int number) { return new Request { Path = "/orders/" + number }; }
    static void Submit(Request request) {
        var context = GCHandle.Alloc(request);
        Case.Sink = GCHandle.FromIntPtr(GCHandle.ToIntPtr(context)).Target;
        if (Case.Fixed) context.Free();
    }
    static void Main() => Case.Rounds(round => { for (int i = 0; i < 10; i++) Submit(Parse(round)); });
}
