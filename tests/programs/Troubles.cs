// Programs in surroundings that strain the profiler. The first argument chooses the scenario.
using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Marker { public object Next; } // 24 bytes
class Late { public long A = 1; }
class OnStack { public long A = 1; }
struct Deeper<T> { }

static class Troubles {
	public static object Sink;
	static readonly List<object> kept = new List<object> ();

	static void Pause (string word = "ready")
	{
		Console.WriteLine (word);
		Console.ReadLine ();
	}

	static void Keep (int count) { for (int i = 0; i < count; i++) kept.Add (new Marker ()); }

	// Keeps every 1,000th of 3 million objects, some by way of an old one, and says what Mono counted.
	static void Churn ()
	{
		Marker latest = null;
		for (int i = 0; i < 3000000; i++) {
			var marker = new Marker ();
			if (i % 2000 == 0)
				kept.Add (latest = marker);
			else if (i % 1000 == 0)
				latest.Next = marker;
			else
				Sink = new byte [100];
		}
		Console.WriteLine (GC.CollectionCount (0));
	}

	static void OldObjects ()
	{
		GC.Collect (0);
		GC.Collect (0);
		kept.Add (new byte [1000000]);
		for (int i = 0; i < 4; i++) {
			Keep (250);
			GC.Collect ();
		}
	}

	static void Idle ()
	{
		for (int round = 0; round < 30; round++) {
			for (int i = 0; i < 30000; i++)
				Sink = new byte [100];
			Thread.Sleep (20);
		}
	}

	static void ManyRoots ()
	{
		for (int i = 0; i < 100000; i++)
			string.Intern ("name " + i);
		GC.Collect ();
		var pins = new List<GCHandle> ();
		var ring = new object [20];
		for (int round = 0; round < 400; round++) {
			Keep (10);
			pins.Add (GCHandle.Alloc (new byte [8], GCHandleType.Pinned));
			// These start concurrent major collections.
			ring [round % ring.Length] = new byte [500000];
			for (int i = 0; i < 1000; i++)
				Sink = new Marker ();
			GC.Collect (0);
		}
		Sink = null;
	}

	// Under max-heap-size, promotion fails now and then, and that minor collection overflows.
	static void ManyRootsOverflow ()
	{
		for (int i = 0; i < 100000; i++)
			string.Intern ("name " + i);
		var ring = new object [2000];
		try {
			for (int i = 0; i < 400000; i++) {
				ring [i % ring.Length] = new byte [i % 50 == 0 ? 200000 : 1000];
				Sink = new Marker ();
			}
		} catch (OutOfMemoryException) {
		}
	}

	// As an updater does. Plugin.dll is replaced meanwhile.
	static void InspectsTwice ()
	{
		Pause (AssemblyName.GetAssemblyName ("Plugin.dll").Name);
		Console.WriteLine (AssemblyName.GetAssemblyName ("Plugin.dll").Name);
	}

	[DllImport ("libncursesw.so.6")] static extern IntPtr initscr ();

	// ncurses restores the terminal on SIGTERM, if it finds that signal at its default.
	static void Curses ()
	{
		initscr ();
		Pause ();
	}

	static void Collections ()
	{
		for (int i = 0; i < 3000; i++)
			GC.Collect (0);
		Keep (1000);
		Pause ();
	}

	// Its own writes go on while dumps are tried.
	static void Writer ()
	{
		var data = new byte [20 << 20];
		new Random (1).NextBytes (data);
		Sink = data;
		using (var file = new FileStream ("own", FileMode.Create, FileAccess.Write, FileShare.Read, 1)) {
			for (int i = 0; i < 300; i++) {
				file.Write (data, 0, 1000);
				Thread.Sleep (2);
			}
		}
		Keep (1000);
	}

	static void Resume ()
	{
		Keep (1000);
		Pause ();
		Keep (1000);
		GC.Collect ();
		Pause ("resumed");
	}

	static void Millions ()
	{
		Keep (5000000);
		GC.Collect ();
		Pause ();
		GC.Collect (0);
		Pause ("resumed");
	}

	static void Garbage () { for (int i = 0; i < 10000000; i++) Sink = new Marker (); }

	[DllImport ("libc")] static extern int dup (int descriptor);

	static void NoDescriptors ()
	{
		Keep (1000);
		Console.Write ("");
		Console.In.GetHashCode ();
		while (dup (0) >= 0) { }
		Pause ();
	}

	static void Zeros ()
	{
		var untouched = new byte [1 << 30];
		untouched [1 << 29] = 7;
		kept.Add (untouched);
		var written = new byte [1 << 20];
		for (int i = 0; i < written.Length; i++)
			written [i] = 1;
		kept.Add (written);
	}

	[MethodImpl (MethodImplOptions.NoInlining)]
	static void Fan<T> (int depth)
	{
		if (depth-- == 0) {
			Sink = new Marker ();
			return;
		}
		Fan<Deeper<T>> (depth);
		Fan<Deeper<T>> (depth);
		Fan<Deeper<T>> (depth);
		Fan<Deeper<T>> (depth);
	}

	[MethodImpl (MethodImplOptions.NoInlining)]
	static void Leak () { kept.Add (new Late ()); }

	static void LateLeak ()
	{
		Fan<int> (7);
		for (int i = 0; i < 1000; i++)
			Leak ();
	}

	static void StackAndStatic ()
	{
		var page = new object [20000];
		for (int i = 0; i < page.Length; i++)
			page [i] = new byte [1000];
		kept.Add (page);
		Pause ();
		GC.KeepAlive (page);
	}

	static void BlockedThreads ()
	{
		var never = new ManualResetEvent (false);
		var started = new CountdownEvent (4);
		for (int i = 0; i < 4; i++) {
			new Thread (() => {
				var mine = new OnStack ();
				started.Signal ();
				never.WaitOne ();
				GC.KeepAlive (mine);
			}) { IsBackground = true }.Start ();
		}
		started.Wait ();
	}

	[DllImport ("libc")] static extern IntPtr signal (int number, IntPtr handler);
	[DllImport ("libdl.so.2")] static extern IntPtr dlsym (IntPtr library, string name);

	// Any function that does nothing will do as the handler.
	static void HandlesSignal ()
	{
		signal (15, dlsym (IntPtr.Zero, "getpid"));
		Pause ();
	}

	[DllImport ("libc")] static extern int sigaction (int signal, long [] wanted, long [] previous);
	[DllImport ("libc", EntryPoint = "signal")] static extern long SetHandler (int signal, long handler);
	[DllImport ("libncursesw.so.6")] static extern IntPtr curses_version ();

	// Loads libraries that can set handlers, and prints what SIGTERM's is as it ignores the signal
	// for a moment.
	static void LooksAtSignal ()
	{
		File.Exists ("x");
		new Random ().Next ();
		curses_version ();
		var action = new long [32];
		sigaction (15, null, action);
		Console.WriteLine ("{0} {1} {2}", action [0], SetHandler (15, 1), SetHandler (15, 0));
		Pause ();
	}

	static void Main (string [] arguments)
	{
		var scenario = typeof (Troubles).GetMethod (arguments [0], BindingFlags.Static | BindingFlags.NonPublic);
		((Action) Delegate.CreateDelegate (typeof (Action), scenario)) ();
	}
}
