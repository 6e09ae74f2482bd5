// A shop with a leak: every receipt subscribes to a static event, and none ever unsubscribes.
// Beside it are things that only look like leaks: a table, a bounded cache and plenty of garbage.
using System;
using System.Collections.Generic;
using System.Threading;

static class Bus {
	public static event Action Tick;

	public static void Publish () { Tick?.Invoke (); }
}

class Receipt {
	readonly decimal [] lines = new decimal [8];

	public Receipt () { Bus.Tick += Refresh; }

	void Refresh () { lines [0]++; }
}

class Shop {
	readonly Dictionary<int, string> catalogue = new Dictionary<int, string> ();
	readonly Queue<char []> pageCache = new Queue<char []> ();

	void LoadCatalogue ()
	{
		for (int item = 0; item < 20000; item++)
			catalogue [item] = "Item number " + item;
	}

	void Browse (int visitor)
	{
		string page = "";
		for (int row = 0; row < 20; row++)
			page += catalogue [(visitor + row) % catalogue.Count] + "\n";
		pageCache.Enqueue (page.ToCharArray ());
		if (pageCache.Count > 500)
			pageCache.Dequeue ();
	}

	Receipt Checkout ()
	{
		var receipt = new Receipt ();
		Bus.Publish ();
		return receipt;
	}

	// Serves this many visitors, about a thousand a second.
	static void Main (string [] arguments)
	{
		int visitors = arguments.Length > 0 ? int.Parse (arguments [0]) : 3000;
		var shop = new Shop ();
		shop.LoadCatalogue ();
		for (int visitor = 0; visitor < visitors; visitor++) {
			shop.Browse (visitor);
			shop.Checkout ();
			Thread.Sleep (1);
		}
		Console.WriteLine ("Served {0} visitors.", visitors);
	}
}
