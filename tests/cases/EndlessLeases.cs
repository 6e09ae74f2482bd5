// An object that is handed to another AppDomain asks for a lease without end, and is never disconnected.
// Cause: managed RemotingServices.uri_hash Query
using System;
using System.Runtime.CompilerServices;
using System.Runtime.Remoting;

class Cursor : MarshalByRefObject {
    public byte[] Rows = new byte[2000];
    public override object InitializeLifetimeService() => null;
}

static class EndlessLeases {
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Query() {
        var cursor = new Cursor();
        RemotingServices.Marshal(cursor);
        if (Case.Fixed) RemotingServices.Disconnect(cursor);
    }
    static void Main() => Case.Rounds(_ => Query());
}
