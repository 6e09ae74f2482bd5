// A scripted run of collections, for ages and weights that can be worked out by hand.
using System;
using System.Threading;

class Aged { public long A = 1, B = 2; } // 32 bytes

static class Ages {
	static readonly Aged [] slots = new Aged [10];

	// On a thread that ends, so that no stale word on a stack keeps anything alive.
	static void Fill (int from, int to)
	{
		var thread = new Thread (() => { for (int i = from; i < to; i++) slots [i] = new Aged (); });
		thread.Start ();
		thread.Join ();
		Thread.Sleep (100);
	}

	static void Main ()
	{
		Fill (0, 6);
		Array.Clear (slots, 0, 1);
		GC.Collect (0); // 0: one dies at age 0
		GC.Collect (0); // 1
		Fill (6, 10);
		Array.Clear (slots, 1, 2);
		GC.Collect (0); // 2: two old ones are garbage, which a minor collection cannot see
		GC.Collect ();  // 3: they die at age 3
		Array.Clear (slots, 6, 1);
		GC.Collect ();  // 4: one dies at age 2
	}
}
