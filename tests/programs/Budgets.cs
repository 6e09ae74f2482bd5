// Programs that a budget could be wrong about. The first argument chooses the scenario.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

class Payload { public long A = 1; } // 24 bytes

public class Suite : MarshalByRefObject {
	static readonly List<byte []> kept = new List<byte []> ();

	static void Work () { for (int i = 0; i < 20000; i++) Budgets.Sink = new byte [1000]; }

	public void KeepsTooMuch () { for (int i = 0; i < 20000; i++) kept.Add (new byte [1000]); }
	public void KeepsNothing () { Work (); }
	public void UsesThePool () { Task.Run ((Action) Work).Wait (); }
	public void UsesALambda () { Task.Run (() => Work ()).Wait (); }
	public void UsesAThread ()
	{
		var thread = new Thread (Work);
		thread.Start ();
		thread.Join ();
	}
}

static class Budgets {
	public static object Sink;
	static readonly Random random = new Random (1);

	static IEnumerable<T> Each<T> (int count, Func<int, T> make) { for (int i = 0; i < count; i++) yield return make (i); }

	static object NewOrder (int number) { return new byte [1504]; }

	[MethodImpl (MethodImplOptions.NoInlining)]
	static object LoadOrders (int customer) { return Each<object> (100, NewOrder).ToList (); }

	// ToList is on the stack twice, with LoadOrders between.
	static void NestedQuery () { Sink = Each<object> (100, LoadOrders).ToList (); }

	// Each kind of node is on the stack of exactly the leaves that it counts, in ever new orders.
	static readonly int [] open = new int [4], beneath = new int [4];

	[MethodImpl (MethodImplOptions.NoInlining)] static void VisitA (int depth) { Visit (depth); }
	[MethodImpl (MethodImplOptions.NoInlining)] static void VisitB (int depth) { Visit (depth); }
	[MethodImpl (MethodImplOptions.NoInlining)] static void VisitC (int depth) { Visit (depth); }
	[MethodImpl (MethodImplOptions.NoInlining)] static void VisitD (int depth) { Visit (depth); }

	[MethodImpl (MethodImplOptions.NoInlining)]
	static void Visit (int depth)
	{
		if (depth == 0) {
			Sink = new Payload ();
			for (int i = 0; i < open.Length; i++)
				beneath [i] += Math.Sign (open [i]);
			return;
		}
		int kind = random.Next (100) == 0 ? 3 : random.Next (3);
		open [kind]++;
		switch (kind) {
		case 0: VisitA (depth - 1); break;
		case 1: VisitB (depth - 1); break;
		case 2: VisitC (depth - 1); break;
		default: VisitD (depth - 1); break;
		}
		open [kind]--;
	}

	static void Visitor ()
	{
		for (int i = 0; i < 50000; i++)
			Visit (random.Next (40));
		Console.WriteLine (string.Join (" ", beneath));
	}

	// A classic visitor: no one method dispatches, and there are too many kinds to keep every set.
	abstract class Node { public abstract void Accept (int depth); }
	class Kind<T> : Node where T : struct {
		public override void Accept (int depth)
		{
			if (depth == 0)
				Sink = new Payload ();
			else if (random.Next (20000) == 0)
				Rare ();
			else
				kinds [random.Next (kinds.Count)].Accept (depth - 1);
		}
	}
	struct Next<T> { }
	static readonly List<Node> kinds = new List<Node> ();
	static int rare;

	[MethodImpl (MethodImplOptions.NoInlining)]
	static void Rare ()
	{
		rare++;
		kinds [0].Accept (0);
	}

	static void WideVisitor ()
	{
		for (var type = typeof (int); kinds.Count < 24; type = typeof (Next<>).MakeGenericType (type))
			kinds.Add ((Node) Activator.CreateInstance (typeof (Kind<>).MakeGenericType (type)));
		for (int i = 0; i < 100000; i++)
			kinds [random.Next (kinds.Count)].Accept (12);
		Console.WriteLine (rare);
	}

	// Each calls the other through ToList, and only Entry allocates.
	static object Folder (int depth) { return Enumerable.Repeat (depth, 2).Select (Entry).ToList (); }
	static object Entry (int depth)
	{
		return depth > 0 ? Enumerable.Repeat (depth - 1, 2).Select (Folder).ToList ()
			: (object) Enumerable.Repeat (1L, 100).Select (i => i).ToList ();
	}
	static void ThroughTheFramework () { for (int depth = 0; depth < 5; depth++) Sink = Folder (depth); }

	static void Fill (int count)
	{
		var list = new List<byte []> ();
		Sink = list;
		for (int i = 0; i < count; i++)
			list.Add (new byte [1000]);
	}

	static void Hold () { Fill (50000); Sink = null; }
	static void HoldAndCollect () { Fill (50000); GC.Collect (); Sink = null; }
	static void Churn () { for (int round = 0; round < 100; round++) Fill (3800); Sink = null; }

	static void TestRunner ()
	{
		var domain = AppDomain.CreateDomain ("tests");
		var suite = (Suite) domain.CreateInstanceAndUnwrap (typeof (Suite).Assembly.FullName, "Suite");
		suite.KeepsTooMuch ();
		suite.KeepsNothing ();
		suite.UsesThePool ();
		suite.UsesALambda ();
		suite.UsesAThread ();
		AppDomain.Unload (domain);
	}

	static void Main (string [] arguments)
	{
		var scenario = typeof (Budgets).GetMethod (arguments [0], BindingFlags.Static | BindingFlags.NonPublic);
		((Action) Delegate.CreateDelegate (typeof (Action), scenario)) ();
	}
}
