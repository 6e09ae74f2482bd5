// A benchmark's workload that allocates very fast beside a large heap: it builds, queries and writes
// documents with the framework's XML and LINQ libraries, and keeps the latest.
// Usage: Documents.exe COUNT KEPT
using System;
using System.Collections.Generic;
using System.Linq;
using System.Xml.Linq;

static class Documents {
	static XElement Order (int number)
	{
		return new XElement ("order", new XAttribute ("id", number),
			from line in Enumerable.Range (0, 40)
			select new XElement ("line", new XAttribute ("group", "g" + line % 5),
				new XElement ("item", "item " + (number + line)), new XElement ("count", line)));
	}

	static XElement Invoice (XElement order)
	{
		return new XElement ("invoice",
			from line in order.Elements ("line")
			group line by (string) line.Attribute ("group") into lines
			orderby lines.Key
			select new XElement ("part", new XAttribute ("name", lines.Key),
				new XElement ("total", lines.Sum (line => (int) line.Element ("count"))),
				lines.Descendants ("item")));
	}

	static void Main (string [] arguments)
	{
		int count = int.Parse (arguments [0]), limit = int.Parse (arguments [1]);
		var kept = new Queue<XElement> ();
		long letters = 0;
		for (int number = 0; number < count; number++) {
			var invoice = Invoice (Order (number));
			if (number % 8 == 0)
				letters += XElement.Parse (invoice.ToString ()).Value.Length;
			kept.Enqueue (invoice);
			if (kept.Count > limit)
				kept.Dequeue ();
		}
		Console.WriteLine (letters);
	}
}
