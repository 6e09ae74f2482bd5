// Marks around each NUnit test, so that `heap-buddy check` can give it a budget.
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using NUnit.Framework;

public class MarkedFixture
{
    [DllImport("__Internal")]
    static extern void heap_buddy_mark(string name);

    static void Mark(string edge)
    {
        try {
            heap_buddy_mark(TestContext.CurrentContext.Test.Name + ":" + edge);
        } catch (EntryPointNotFoundException) {
            // The tests also run without the profiler.
        }
    }

    [SetUp] public void MarkStart() { Mark("start"); }
    [TearDown] public void MarkEnd() { Mark("end"); }
}

[TestFixture]
public class BudgetTests : MarkedFixture
{
    static readonly List<byte[]> cache = new List<byte[]>();

    [Test] public void Frugal() { Assert.AreEqual(1000, new byte[1000].Length); }

    [Test] public void Greedy() { for (int i = 0; i < 1000; i++) cache.Add(new byte[5000]); }
}
