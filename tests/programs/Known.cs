// Allocations whose numbers and sizes are known, by every route that the runtime has.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Plain { public long A = 1; }                    // 24 bytes
class Cloned { public long A = 1, B = 2; public object Copy () { return MemberwiseClone (); } } // 32
class Reflected { public long A = 1, B = 2, C = 3; }  // 40
class DiesOld { public long A = 1; }                  // 24
class Threaded { public long A = 1; }                 // 24
struct Boxed { public long A; public int B; }         // 32 when boxed
struct Element { public byte A, B, C; }               // arrays: 32 + 3 each, rounded up to 8
struct Large { public long A; }
struct Pinned { public int A; }
struct Cell { public byte A; }

static class Known {
	static readonly List<object> kept = new List<object> (100000);
	static readonly List<object> forNow = new List<object> (100000);
	public static object sink;

	static void Keep (object value, bool keep)
	{
		sink = value;
		if (keep)
			lock (kept) kept.Add (value);
	}

	[MethodImpl (MethodImplOptions.NoInlining)]
	static void Objects ()
	{
		for (int i = 0; i < 200000; i++)
			Keep (new Plain (), i % 100 == 0); // first plain
		for (int i = 0; i < 300; i++)
			Keep (new Plain (), true); // second plain
		var original = new Cloned (); // original
		for (int i = 0; i < 500; i++)
			Keep (original.Copy (), i < 50); // clone
		for (int i = 0; i < 400; i++)
			Keep (Activator.CreateInstance (typeof (Reflected)), i < 40); // reflection
		for (int i = 0; i < 600; i++)
			Keep (new Boxed { A = i, B = i }, i < 60); // boxing
	}

	[MethodImpl (MethodImplOptions.NoInlining)]
	static void ArraysAndStrings ()
	{
		for (int i = 0; i < 700; i++)
			Keep (new Element [11], i < 70); // small array
		for (int i = 0; i < 30; i++)
			Keep (new Cell [3, 3], i < 3); // two dimensions
		for (int i = 0; i < 200; i++)
			Keep (new Large [10000], i < 20); // large array
		for (int i = 0; i < 800; i++)
			Keep (new string ('x', 100), i < 80); // strings
	}

	[MethodImpl (MethodImplOptions.NoInlining)]
	static void Interned ()
	{
		for (int i = 0; i < 10; i++)
			string.Intern (new string ((char) ('a' + i), 1000)); // interning
	}

	[MethodImpl (MethodImplOptions.NoInlining)]
	static void PinnedHandles ()
	{
		for (int i = 0; i < 90; i++) {
			var array = new Pinned [4]; // pinned
			var handle = GCHandle.Alloc (array, GCHandleType.Pinned);
			if (i % 10 == 0)
				GC.Collect (0);
			if (i >= 30)
				handle.Free ();
		}
	}

	[MethodImpl (MethodImplOptions.NoInlining)]
	static void Aging ()
	{
		for (int i = 0; i < 50000; i++)
			forNow.Add (new DiesOld ()); // dies old
		GC.Collect ();
		GC.Collect ();
		// Leaves sparse blocks, which a later major collection evacuates.
		for (int i = 0; i < forNow.Count; i += 100)
			Keep (forNow [i], true);
		forNow.Clear ();
	}

	static void Worker ()
	{
		for (int i = 0; i < 50000; i++)
			Keep (new Threaded (), i % 500 == 0); // threaded
	}

	// On threads that end, so that no stale word on a stack keeps anything alive.
	static void Together (int count, ThreadStart work)
	{
		var threads = new Thread [count];
		for (int i = 0; i < count; i++)
			(threads [i] = new Thread (work)).Start ();
		foreach (var thread in threads)
			thread.Join ();
	}

	static void Main ()
	{
		Together (1, () => { Objects (); ArraysAndStrings (); Interned (); PinnedHandles (); Aging (); });
		Together (12, Worker);
		sink = null;
		Thread.Sleep (100);
		for (int i = 0; i < 3; i++)
			GC.Collect ();
		Console.WriteLine ("kept {0}", kept.Count);
	}
}
