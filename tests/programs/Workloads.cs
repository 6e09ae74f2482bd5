// The benchmarks' synthetic programs: a name, then sizes.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

class Small { public long A = 1; }
class Other { public long A = 1, B = 2; }
class Tree { public Tree Left, Right; }
struct Deeper<T> { }

unsafe struct Page { public fixed byte Bytes [5000]; }

// Passes a call on to a third domain, as a web server or a test runner does.
class Relay : MarshalByRefObject {
	public static Relay InNewDomain ()
	{
		return (Relay) AppDomain.CreateDomain ("relay").CreateInstanceAndUnwrap (typeof (Relay).Assembly.FullName, "Relay");
	}

	public void PassOn (long objects) { InNewDomain ().Work (objects); }
	public void Work (long objects) { Workloads.Nest<int> (20, objects); }
}

static class Workloads {
	public static object Sink;
	static List<object> kept;

	[MethodImpl (MethodImplOptions.NoInlining)] static object First () { return new Small (); }
	[MethodImpl (MethodImplOptions.NoInlining)] static object Second () { return new Other (); }
	[MethodImpl (MethodImplOptions.NoInlining)] static object Third () { return new int [2]; }
	[MethodImpl (MethodImplOptions.NoInlining)] static object Fourth () { return new Small (); }

	// Each instantiation is a method of its own, so these calls are not folded as recursion.
	[MethodImpl (MethodImplOptions.NoInlining)]
	public static int Nest<T> (int depth, long objects)
	{
		if (depth > 1)
			return Nest<Deeper<T>> (depth - 1, objects) + 1;
		for (long i = 0; i < objects; i += 4) {
			First ();
			Second ();
			Third ();
			Fourth ();
		}
		return 1;
	}

	// Small objects, 20 calls deep, from four sites. Prints the seconds that the loop took.
	static void Loop (long objectsEach, int threadCount)
	{
		var threads = new Thread [threadCount];
		Nest<int> (20, 4);
		var watch = Stopwatch.StartNew ();
		for (int i = 0; i < threadCount; i++)
			(threads [i] = new Thread (() => Nest<int> (20, objectsEach))).Start ();
		foreach (var thread in threads)
			thread.Join ();
		Console.WriteLine (watch.Elapsed.TotalSeconds.ToString (System.Globalization.CultureInfo.InvariantCulture));
	}

	[MethodImpl (MethodImplOptions.NoInlining)]
	static unsafe int BeneathLargeFrame (long objects)
	{
		Page page;
		page.Bytes [0] = 1;
		return Nest<int> (20, objects) + page.Bytes [0];
	}

	[MethodImpl (MethodImplOptions.NoInlining)]
	static int Fail<T> (int depth)
	{
		if (depth == 0)
			throw new InvalidOperationException ("too deep");
		return Fail<Deeper<T>> (depth - 1) + 1;
	}

	// Each exception passes five frames, a filter and a finally block, which both allocate.
	static void Throws (long exceptions)
	{
		for (long i = 0; i < exceptions; i++) {
			try {
				try {
					Fail<int> (5);
				} finally {
					First ();
				}
			} catch (InvalidOperationException) when (Second () != null) {
			}
		}
	}

	// One call for each object, and none returns before the last.
	static Tree Descend (long depth) { return new Tree { Left = depth == 0 ? null : Descend (depth - 1) }; }

	static Tree Grow (int depth)
	{
		return depth == 0 ? new Tree () : new Tree { Left = Grow (depth - 1), Right = Grow (depth - 1) };
	}

	// Many short lists, so that no collector's or analyzer's worst case is what gets measured.
	static void Retain (long objects, long churn)
	{
		var lists = new Tree [objects / 1000];
		for (int list = 0; list < lists.Length; list++) {
			for (int i = 0; i < 1000; i++)
				lists [list] = new Tree { Left = lists [list] };
		}
		Sink = lists;
		GC.Collect ();
		Nest<int> (1, churn);
	}

	// Ten ways on at each level: 10^depth backtraces.
	[MethodImpl (MethodImplOptions.NoInlining)]
	static void Fan<T> (int depth)
	{
		if (depth-- == 0) {
			Sink = new Small ();
			kept?.Add (Sink);
			return;
		}
		Fan<Deeper<T>> (depth);
		Fan<Deeper<T>> (depth);
		Fan<Deeper<T>> (depth);
		Fan<Deeper<T>> (depth);
		Fan<Deeper<T>> (depth);
		Fan<Deeper<T>> (depth);
		Fan<Deeper<T>> (depth);
		Fan<Deeper<T>> (depth);
		Fan<Deeper<T>> (depth);
		Fan<Deeper<T>> (depth);
	}

	static void Contexts (int depth, long collections)
	{
		for (long i = 0; i < collections; i++) {
			Fan<int> (depth);
			GC.Collect (0);
		}
		Console.WriteLine ("done");
	}

	// Every interned string is a root. Prints the mean pause in milliseconds, as the program feels it.
	static void Interned (long strings, long collections)
	{
		for (long i = 0; i < strings; i++)
			string.Intern ("name " + i);
		GC.Collect ();
		var watch = Stopwatch.StartNew ();
		for (long i = 0; i < collections; i++)
			GC.Collect (0);
		Console.WriteLine ((watch.Elapsed.TotalMilliseconds / collections).ToString (System.Globalization.CultureInfo.InvariantCulture));
	}

	// One live object from each of `groups` * 7,000 backtraces.
	static void Sites (long groups)
	{
		kept = new List<object> ();
		var type = typeof (int);
		for (long group = 0; group < groups; group++) {
			type = typeof (Deeper<>).MakeGenericType (type);
			typeof (Workloads).GetMethod ("Group").MakeGenericMethod (type).Invoke (null, null);
			GC.Collect (0);
		}
	}

	public static void Group<T> ()
	{
		Fan<int> (3);
		Fan<int> (3);
		Fan<int> (3);
		Fan<int> (3);
		Fan<int> (3);
		Fan<int> (3);
		Fan<int> (3);
	}

	static async Task Serve (long requests)
	{
		for (long request = 0; request < requests; request++) {
			await Task.Yield ();
			var headers = new Dictionary<string, string> ();
			foreach (var line in ("Host: shop\nAccept: text\nId: " + request).Split ('\n')) {
				var parts = line.Split (':');
				headers [parts [0].ToLowerInvariant ()] = parts [1].Trim ();
			}
			Sink = string.Format ("<p>{0} for {1}</p>", headers ["id"], headers ["host"]);
		}
	}

	static void Pool (long requestsEach, long clients)
	{
		var tasks = new List<Task> ();
		for (long i = 0; i < clients; i++)
			tasks.Add (Serve (requestsEach));
		Task.WaitAll (tasks.ToArray ());
	}

	static void Main (string [] arguments)
	{
		long first = long.Parse (arguments [1]), second = long.Parse (arguments [2]);
		switch (arguments [0]) {
		case "loop": Loop (first, (int) second); break;
		case "tree": for (long i = 0; i < second; i++) Sink = Grow ((int) first); break;
		case "recursion": for (long i = 0; i < second; i++) Sink = Descend (first); break;
		case "large-frame": BeneathLargeFrame (first); break;
		case "domains": Relay.InNewDomain ().PassOn (first); break;
		case "throws": Throws (first); break;
		case "pool": Pool (first, second); break;
		case "retain": Retain (first, second); break;
		case "interned": Interned (first, second); break;
		case "sites": Sites (first); break;
		case "contexts": Contexts ((int) first, second); break;
		default: throw new ArgumentException (arguments [0]);
		}
	}
}
