// Many collections in little time: LongRun leak|native|healthy ROUNDS [wait].
// Each round makes 20 Scrap and one Entry, and ends with a collection; one in 50 is a major. With
// "wait" it then prints "waiting", and runs as many rounds again for each line of its input.
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

class Scrap {
	public long Value;
}

class Entry {
	public long A = 0, B = 0, C = 0, D = 0, E = 0, F = 0, G = 0, H = 0, I = 0, J = 0, K = 0, L = 0, M = 0, N = 0;
}

static class LongRun {
	static readonly Queue<Entry> Journal = new Queue<Entry> ();
	public static object Sink;

	static void Round (string kind, int round)
	{
		for (int i = 0; i < 20; i++)
			Sink = new Scrap { Value = i };
		Journal.Enqueue (new Entry ()); // the entry
		if (kind != "leak" && Journal.Count > 100)
			Journal.Dequeue ();
		if (kind == "native") {
			IntPtr block = Marshal.AllocHGlobal (4000); // the block
			Marshal.WriteByte (block, 1);
		}
		GC.Collect (round % 50 == 49 ? GC.MaxGeneration : 0);
	}

	static void Main (string [] args)
	{
		do {
			for (int round = 0, rounds = int.Parse (args [1]); round < rounds; round++)
				Round (args [0], round);
			if (args.Length > 2)
				Console.WriteLine ("waiting");
		} while (args.Length > 2 && Console.ReadLine () != null);
	}
}
