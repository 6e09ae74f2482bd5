// Allocations where a server makes them: on the thread pool, and in another AppDomain.
using System;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

class OnPool { }
class AfterAwait { }
class OnTimer { }
class InOtherDomain { }
class BackInRoot { }

class InEither { }

static class Place {
	public static readonly bool IsRoot = AppDomain.CurrentDomain.IsDefaultAppDomain ();

	// Each domain compiles only its own branch, so both allocations get the same offset.
	[MethodImpl (MethodImplOptions.NoInlining)]
	public static void Make ()
	{
		if (IsRoot)
			Server.Sink = new InEither (); // in the root
		else
			Server.Sink = new InEither (); // in the plugin
	}

	static Place () { }
}

class Host : MarshalByRefObject {
	public void Report () { Server.Make<BackInRoot> (); }
}

class Plugin : MarshalByRefObject {
	public void Run () { Server.Make<InOtherDomain> (); }
	public void MakeHere () { Server.Sink = Place.IsRoot; Place.Make (); }
	public void CallBack (Host host) { host.Report (); }
}

static class Server {
	public static object Sink;

	[MethodImpl (MethodImplOptions.NoInlining)]
	public static void Make<T> () where T : new ()
	{
		for (int i = 0; i < 1000; i++)
			Sink = new T [1];
	}

	static async Task Handle ()
	{
		Make<OnPool> ();
		await Task.Yield ();
		Make<AfterAwait> ();
	}

	static void Pool ()
	{
		for (int i = 0; i < 10; i++)
			Task.Run (() => Handle ()).Wait ();
		var ticked = new ManualResetEvent (false);
		using (new Timer (_ => { Make<OnTimer> (); ticked.Set (); }, null, 0, Timeout.Infinite))
			ticked.WaitOne ();
	}

	static void Main (string [] args)
	{
		if (args [0] == "pool") {
			Pool ();
			return;
		}
		var plugin = (Plugin) AppDomain.CreateDomain ("plugin")
			.CreateInstanceAndUnwrap (typeof (Plugin).Assembly.FullName, "Plugin");
		if (args [0] == "callback") {
			plugin.CallBack (new Host ());
		} else if (args [0] == "both") {
			new Plugin ().MakeHere ();
			plugin.MakeHere ();
			plugin.MakeHere ();
		} else {
			for (int i = 0; i < 10; i++)
				plugin.Run (); // into the plugin
		}
	}
}
