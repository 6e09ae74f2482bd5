// What programs do that has broken profilers. The first argument chooses the scenario.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

public class Marker { public long A = 1; } // 24 bytes
class Later { public long A = 1; }
class InChildDomain<T> { public T Value = default (T); }

static class Faults {
	public static object Sink;
	static readonly List<object> kept = new List<object> ();

	static void Markers (int count) { for (int i = 0; i < count; i++) Sink = new Marker (); }

	static void Churn ()
	{
		var ring = new object [5000];
		for (long i = 0; ; i++) {
			ring [i % ring.Length] = i % 5000 == 0 ? new byte [10000] : (object) new Later ();
			// Mono's lock on the collector is not fair, and would starve the main thread.
			if (i % 5000 == 0)
				Thread.Sleep (1);
		}
	}

	static void StartChurning (int threads)
	{
		for (int i = 0; i < threads; i++)
			new Thread (Churn) { IsBackground = true }.Start ();
	}

	// Says so, then waits for a line or the end of its input.
	static string Pause (string word = "ready")
	{
		Console.WriteLine (word);
		return Console.ReadLine ();
	}

	static void Ending ()
	{
		Markers (1000);
		string how = Pause ();
		if (how == "throw")
			throw new InvalidOperationException ("planted");
		if (how == "failfast")
			Environment.FailFast ("planted");
	}

	static void Resume ()
	{
		Markers (1000);
		Pause ();
		Markers (1000000);
		Pause ("resumed");
	}

	static void Busy ()
	{
		StartChurning (4);
		Console.WriteLine ("ready");
		while (true) {
			Thread.Sleep (30);
			GC.Collect ();
		}
	}

	static void ExitWhileAllocating ()
	{
		Markers (1000);
		StartChurning (16);
		Thread.Sleep (100);
		Environment.Exit (7);
	}

	static void ThrowWhileAllocating ()
	{
		Markers (1000);
		StartChurning (4);
		Thread.Sleep (100);
		throw new InvalidOperationException ("planted");
	}

	static void FillChildDomain ()
	{
		for (int i = 0; i < 2000; i++) {
			kept.Add (new InChildDomain<Marker> ());
			if (i == 1000)
				GC.Collect (0);
		}
	}

	static void Domains ()
	{
		StartChurning (1);
		for (int i = 0; i < 4; i++) {
			var domain = AppDomain.CreateDomain ("child" + i);
			domain.DoCallBack (FillChildDomain);
			AppDomain.Unload (domain);
			Markers (250);
		}
	}

	static void DynamicMethods ()
	{
		for (int i = 0; i < 1000; i++) {
			var method = new DynamicMethod ("Made" + i, typeof (object), Type.EmptyTypes, typeof (Faults));
			var code = method.GetILGenerator ();
			code.Emit (OpCodes.Newobj, typeof (Marker).GetConstructor (Type.EmptyTypes));
			code.Emit (OpCodes.Ret);
			Sink = method.Invoke (null, null);
			if (i % 100 == 0)
				GC.Collect ();
		}
	}

	// A preemptive runtime throws at whatever instruction it finds the thread.
	static void Aborts ()
	{
		for (int round = 0; round < 200; round++) {
			var thread = new Thread (() => {
				for (int i = 0; ; i++)
					Sink = new List<string> { i.ToString () }.ToArray ();
			});
			thread.Start ();
			Thread.Sleep (2);
			thread.Abort ();
			thread.Join ();
		}
		Markers (1000);
	}

	static void ShortThreads ()
	{
		var threads = new Thread [10];
		for (int round = 0; round < 100; round++) {
			for (int i = 0; i < threads.Length; i++)
				(threads [i] = new Thread (() => Markers (1))).Start ();
			if (round % 10 == 0)
				GC.Collect (0);
			foreach (var thread in threads)
				thread.Join ();
		}
	}

	[MethodImpl (MethodImplOptions.NoInlining)]
	static int Descend (int depth)
	{
		if (depth % 20 == 0)
			Markers (1);
		return depth == 1 ? 1 : Descend (depth - 1) + 1;
	}

	static void DeepRecursion () { Console.WriteLine (Descend (20000)); }

	static int Recurse (int depth)
	{
		Sink = new Later ();
		return Recurse (depth + 1) + 1;
	}

	static void CaughtOverflow ()
	{
		foreach (int kilobytes in new [] { 128, 256 }) {
			var thread = new Thread (() => {
				// With an empty nursery, no collection starts at the end of the stack.
				GC.Collect ();
				try {
					Recurse (0);
				} catch (StackOverflowException) {
					Console.WriteLine ("caught");
				}
				Markers (500);
			}, kilobytes << 10);
			thread.Start ();
			thread.Join ();
		}
	}

	delegate IntPtr ThreadRoutine (IntPtr argument);
	[DllImport ("libc")] static extern int pthread_create (out IntPtr thread, IntPtr attributes, ThreadRoutine routine, IntPtr argument);
	[DllImport ("libc")] static extern int pthread_join (IntPtr thread, out IntPtr result);

	static void NativeThread ()
	{
		ThreadRoutine routine = argument => { Markers (1000); return (IntPtr) 42; };
		IntPtr thread, result;
		pthread_create (out thread, IntPtr.Zero, routine, IntPtr.Zero);
		pthread_join (thread, out result);
		GC.KeepAlive (routine);
		Console.WriteLine (result);
	}

	// Keeps 100 MB, slowly enough for each of the profiler's threads to get to work.
	static void HundredMegabytes ()
	{
		for (int i = 0; i < 1000; i++) {
			kept.Add (new byte [100000]);
			Markers (1);
			if (i % 4 == 0)
				Thread.Sleep (1);
		}
	}

	static void OutOfMemory ()
	{
		Markers (1000);
		try {
			while (true)
				kept.Add (new byte [1 << 20]);
		} catch (OutOfMemoryException) {
			kept.Clear ();
			Console.WriteLine ("out of memory");
		}
	}

	static void Leaf () { Markers (1000); }

	static void Children ()
	{
		Markers (1000);
		var start = new ProcessStartInfo ("mono", Assembly.GetEntryAssembly ().Location + " Leaf") { UseShellExecute = false };
		using (var child = Process.Start (start)) {
			child.WaitForExit ();
			Console.WriteLine (child.ExitCode);
		}
	}

	static void LateChild ()
	{
		string script = "for i in $(seq 600); do [ -e go ] || sleep 0.1; done; mono $0 Leaf; touch gone";
		Process.Start (new ProcessStartInfo ("sh", "-c '" + script + "' " + Assembly.GetEntryAssembly ().Location) { UseShellExecute = false });
	}

	[DllImport ("libc")] static extern int fork ();
	[DllImport ("libc")] static extern void exit (int status);
	[DllImport ("libc")] static extern int waitpid (int pid, out int status, int options);
	[DllImport ("libc")] static extern int close (int descriptor);

	static void Fork ()
	{
		Markers (1000);
		int child = fork (), status;
		if (child == 0) {
			Markers (500);
			exit (3);
		}
		while (waitpid (child, out status, 0) < 0) { }
		Console.WriteLine (status >> 8);
	}

	// As a daemon does. Its own files then get the numbers that the profiler had.
	static void CloseDescriptors ()
	{
		for (int descriptor = 3; descriptor < 64; descriptor++)
			close (descriptor);
		var files = new FileStream [8];
		for (int i = 0; i < files.Length; i++)
			files [i] = File.Create ("own" + i);
		Markers (1000000);
		Thread.Sleep (500);
		foreach (var file in files) {
			file.WriteByte (1);
			file.Close ();
			Console.Write (new FileInfo (file.Name).Length);
		}
	}

	static void FiveGiB () { for (int i = 0; i < 5 * 1024; i++) Sink = new Marker [(1 << 17) - 4]; }

	static void Concurrent ()
	{
		for (int i = 0; i < 1500000; i++) {
			kept.Add (new Later ());
			Sink = new Marker ();
		}
		Console.WriteLine ("{0} {1}", GC.CollectionCount (0), GC.CollectionCount (1));
	}

	// Under max-heap-size, promotion fails now and then, and that minor collection overflows.
	static void Overflow ()
	{
		var ring = new Later [400000];
		int made = 0;
		try {
			for (; made < 3000000; made++)
				ring [made % ring.Length] = new Later ();
		} catch (OutOfMemoryException) {
		}
		Array.Clear (ring, 1000, ring.Length - 1000);
		GC.Collect ();
		Sink = ring;
		Console.WriteLine (made);
	}

	static void MixedSizes ()
	{
		for (int i = 0; i < 2000000; i++) {
			Sink = new Marker ();
			if (i % 2 == 0)
				kept.Add (Sink);
			if (i % 1000 == 0)
				Sink = new Later [3000];
		}
	}

	static void Main (string [] arguments)
	{
		var scenario = typeof (Faults).GetMethod (arguments [0], BindingFlags.Static | BindingFlags.NonPublic);
		((Action) Delegate.CreateDelegate (typeof (Action), scenario)) ();
	}
}
