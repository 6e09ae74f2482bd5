// After Netdex/Seppuku#2: a proxy opens a second socket for each client and does not close it when the client leaves, so sockets and their buffers pile up.
// Cause: managed|descriptors Tunnel
using System;
using System.Collections.Generic;
using System.Net;
using System.Net.Sockets;
using System.Threading;

class Tunnel {
    public static bool CloseUpstream;
    readonly Socket upstream = new Socket(AddressFamily.InterNetwork, SocketType.Dgram, ProtocolType.Udp);
    readonly byte[] buffer = new byte[4096];
    readonly AutoResetEvent answered;

    public Tunnel(EndPoint target, AutoResetEvent answered) {
        this.answered = answered;
        upstream.Connect(target);
        upstream.BeginReceive(buffer, 0, buffer.Length, 0, Received, null);
    }
    void Received(IAsyncResult r) {
        try {
            upstream.EndReceive(r);
            upstream.BeginReceive(buffer, 0, buffer.Length, 0, Received, null);
            answered.Set();
        } catch (ObjectDisposedException) { } catch (SocketException) { }
    }
    public void Forward(byte[] data) { upstream.Send(data); answered.WaitOne(200); }
    public void ClientLeft(bool politely) { if (politely || CloseUpstream) upstream.Close(); }
}

static class Relay {
    static readonly Dictionary<int, long> bytesByClient = new Dictionary<int, long>();

    static void Main() {
        Tunnel.CloseUpstream = Case.Fixed;
        var echo = new UdpClient(new IPEndPoint(IPAddress.Loopback, 0));
        new Thread(() => { for (;;) { IPEndPoint from = null; var d = echo.Receive(ref from); echo.Send(d, d.Length, from); } }) { IsBackground = true }.Start();
        var rnd = new Random(14);
        var answered = new AutoResetEvent(false);
        int clients = 2400;
    next:
        var t = new Tunnel(echo.Client.LocalEndPoint, answered);
        int who = rnd.Next(200);
        for (int m = rnd.Next(1, 5); m > 0; m--) {
            var data = new byte[rnd.Next(100, 1400)];
            t.Forward(data);
            long sum; bytesByClient.TryGetValue(who, out sum); bytesByClient[who] = sum + data.Length;
        }
        t.ClientLeft(rnd.Next(4) != 0);
        Thread.Sleep(rnd.Next(4));
        if (--clients > 0) goto next;
    }
}
