// Allocations beneath every kind of frame that an unwinder finds hard.
using System;
using System.Collections.Generic;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

class InStackalloc { }
class InLargeFrame { }
class InHugeFrame { }
class AfterThrow { }
class InFinally { }
class InFilter { }
class InStaticConstructor { }
class InCallback { }
class InGeneric { }
class AfterFault { }
class Branch { public Branch Left, Right; }
public class InDynamic { }

static class Lazy<T> {
	public static readonly object Value;
	static Lazy () { Value = new InStaticConstructor (); }
}

class Shared<T> where T : class {
	[MethodImpl (MethodImplOptions.NoInlining)]
	public static object Make () { return new List<T> { null, new InGeneric () as T }; } // generic
}

static unsafe class Stacks {
	public static object Sink;

	[MethodImpl (MethodImplOptions.NoInlining)]
	static int WithStackalloc (int size)
	{
		byte* bytes = stackalloc byte [size];
		bytes [size - 1] = 1;
		Sink = new InStackalloc ();
		Sink = "a,b,c".Split (',');
		return bytes [0];
	}

	struct Locals { public fixed byte Bytes [5000]; }

	[MethodImpl (MethodImplOptions.NoInlining)]
	static int WithLargeFrame ()
	{
		Locals locals;
		locals.Bytes [0] = 1;
		Sink = new InLargeFrame ();
		return locals.Bytes [0];
	}

	// A wrapper throws this one, and Mono's walk sees more beneath it than beneath a method that throws.
	[MethodImpl (MethodImplOptions.NoInlining)]
	static void FailInRuntime ()
	{
		try {
			new int [0].GetLength (5);
		} catch (IndexOutOfRangeException) {
		}
	}

	struct ManyPages { public fixed byte Bytes [70000]; }

	[MethodImpl (MethodImplOptions.NoInlining)]
	static int WithHugeFrame ()
	{
		ManyPages locals;
		locals.Bytes [0] = 1;
		Sink = new InHugeFrame ();
		return locals.Bytes [0];
	}

	// Mono makes the exception's trace while it throws. Its walk then lacks the frames back to the
	// call by reflection, or all of them.
	[MethodImpl (MethodImplOptions.NoInlining)]
	public static void Throws (int depth)
	{
		if (depth == 0)
			throw new TimeoutException ("too deep");
		try {
			Throws (depth - 1);
		} catch (TimeoutException) {
			Sink = new AfterThrow ();
		}
	}

	[MethodImpl (MethodImplOptions.NoInlining)]
	static void ThrowsByReflection () { typeof (Stacks).GetMethod ("Throws").Invoke (null, new object [] { 2 }); }

	[MethodImpl (MethodImplOptions.NoInlining)]
	static void FinallyHelper () { Sink = new InFinally (); }

	// As the exception passes, each handler runs at the same depth of the machine's stack.
	[MethodImpl (MethodImplOptions.NoInlining)]
	static void InnerFinally (bool fails)
	{
		try {
			if (fails)
				throw new InvalidOperationException ();
		} finally {
			FinallyHelper ();
		}
	}

	[MethodImpl (MethodImplOptions.NoInlining)]
	static void OuterFinally (bool fails)
	{
		try {
			InnerFinally (fails);
		} finally {
			FinallyHelper ();
		}
	}

	[MethodImpl (MethodImplOptions.NoInlining)]
	static bool Filter () { Sink = new InFilter (); return true; }

	[MethodImpl (MethodImplOptions.NoInlining)]
	static int Fault (int [] array) { return array.Length; }

	[MethodImpl (MethodImplOptions.NoInlining)]
	static void Exceptions (int round)
	{
		try {
			OuterFinally (round % 2 == 0);
		} catch (InvalidOperationException) when (Filter ()) {
		}
		try {
			Fault (null);
		} catch (NullReferenceException) {
			Sink = new AfterFault ();
		}
	}

	delegate int Comparison (int* one, int* other);
	[DllImport ("libc")]
	static extern void qsort (int [] items, IntPtr count, IntPtr size, Comparison compare);

	static int Compare (int* one, int* other) { Sink = new InCallback (); return *one - *other; }

	[MethodImpl (MethodImplOptions.NoInlining)]
	static void Callbacks ()
	{
		qsort (new [] { 2, 1 }, (IntPtr) 2, (IntPtr) 4, Compare);
	}

	[MethodImpl (MethodImplOptions.NoInlining)]
	static void StaticConstructors () { Sink = Lazy<int>.Value; Sink = Lazy<long>.Value; }

	[MethodImpl (MethodImplOptions.NoInlining)]
	static Branch Grow (int depth)
	{
		var branch = new Branch ();
		if (depth > 0) {
			branch.Left = Grow (depth - 1);
			branch.Right = Grow (depth - 1);
		}
		return branch;
	}

	// Each is freed soon, and a later one with another frame size takes its addresses.
	static void Dynamic (int number)
	{
		var method = new DynamicMethod ("Dynamic" + number % 4, typeof (object), Type.EmptyTypes, typeof (Stacks));
		var code = method.GetILGenerator ();
		for (int i = 0; i < number % 4; i++) {
			code.Emit (OpCodes.Ldloca, code.DeclareLocal (typeof (decimal)));
			code.Emit (OpCodes.Call, typeof (decimal).GetMethod ("GetHashCode"));
			code.Emit (OpCodes.Pop);
		}
		code.Emit (OpCodes.Newobj, typeof (InDynamic).GetConstructor (Type.EmptyTypes));
		code.Emit (OpCodes.Ret);
		Sink = ((Func<object>) method.CreateDelegate (typeof (Func<object>))) ();
		if (number % 51 == 0) {
			GC.Collect ();
			GC.WaitForPendingFinalizers ();
		}
	}

	static void Main (string [] args)
	{
		if (args.Length > 0) {
			for (int round = 0; round < 1000; round++) {
				WithLargeFrame ();
				WithHugeFrame ();
				Throws (1 + round % 3);
				ThrowsByReflection ();
			}
			return;
		}
		for (int round = 0; round < 100; round++) {
			WithStackalloc (16 + round * 40);
			WithLargeFrame ();
			FailInRuntime ();
			Exceptions (round);
			Callbacks ();
			Sink = Shared<string>.Make ();
			Sink = Shared<Branch>.Make ();
		}
		StaticConstructors ();
		Sink = Grow (12);
		for (int number = 0; number < 1000; number++)
			Dynamic (number);
	}
}
