// Nothing leaks, but connections go only at every other major collection, as what waits for a
// finalizer or a weak table does, and the majors get rarer, as those of auto-collect do.
using System;
using System.Collections.Generic;
using System.Threading;

class Connection {
	public long A = 0, B = 0, C = 0, D = 0, E = 0, F = 0, G = 0, H = 0;
}

static class LateDeaths {
	public static object Sink, Listener;

	static Connection Open () { return new Connection (); }

	static void Main ()
	{
		var closed = new Queue<Connection> (2000);
		Listener = Open ();
		for (int step = 0, majors = 0, previous = 0, next = 10; step < 800; step++) {
			for (int i = 0; i < 200; i++)
				Sink = new byte [1000];
			closed.Enqueue (Open ());
			Thread.Sleep (1);
			if (step != next)
				continue;
			for (majors++; majors % 2 == 1 && closed.Count > step - previous;)
				closed.Dequeue ();
			GC.Collect ();
			previous = step;
			next = next * 4 / 3;
		}
		GC.Collect ();
		Sink = closed;
	}
}
