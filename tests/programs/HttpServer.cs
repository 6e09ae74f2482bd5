// A shop behind HttpListener on 127.0.0.1. It prints its port, serves until its input ends, and then
// prints how many orders it took. With "leak" it keeps a receipt of one order in eight; with
// "collect" each order ends with a collection, and one in 500 with a major.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

class Product {
	public string Name;
	public decimal Price;
}

class Order {
	public int Number;
	public List<Product> Products;
}

class Receipt {
	public int Number;
	public string Text;
}

class Session {
	public string Agent;
	public Order Latest;
}

static class HttpServer {
	const int Handlers = 8;

	static readonly Product [] Catalog = Enumerable.Range (0, 200)
		.Select (i => new Product { Name = "product " + i, Price = i % 17 + 0.5m }).ToArray ();
	static readonly Session [] Sessions = new Session [256];
	static readonly List<Receipt> Audit = new List<Receipt> ();
	static bool leaks, collects;
	static int orders;

	static string Render (Order order)
	{
		var text = new StringBuilder ("{\"order\":").Append (order.Number).Append (",\"lines\":[");
		text.Append (string.Join (",", order.Products.OrderBy (product => product.Price)
			.Select (product => $"{{\"name\":\"{product.Name}\",\"price\":{product.Price}}}")));
		return text.Append ("]}").ToString ();
	}

	static string TakeOrder (HttpListenerRequest request)
	{
		var order = new Order { Number = Interlocked.Increment (ref orders) };
		order.Products = Catalog.Skip (order.Number % 190).Take (2 + order.Number % 7).ToList ();
		Sessions [order.Number % Sessions.Length] = new Session { Agent = request.UserAgent, Latest = order };
		string text = Render (order);
		if (leaks && order.Number % 8 == 0) {
			lock (Audit)
				Audit.Add (new Receipt { Number = order.Number, Text = text }); // the receipt
		}
		if (collects)
			GC.Collect (order.Number % 500 == 0 ? GC.MaxGeneration : 0);
		return text;
	}

	static async Task Serve (HttpListener listener)
	{
		while (true) {
			HttpListenerContext context = await listener.GetContextAsync ();
			try {
				byte [] body = Encoding.UTF8.GetBytes (TakeOrder (context.Request));
				context.Response.ContentType = "application/json";
				context.Response.ContentLength64 = body.Length;
				await context.Response.OutputStream.WriteAsync (body, 0, body.Length);
				context.Response.Close ();
			} catch (Exception) {
				// The client has gone.
				context.Response.Abort ();
			}
		}
	}

	static int FreePort ()
	{
		var probe = new TcpListener (IPAddress.Loopback, 0);
		probe.Start ();
		int port = ((IPEndPoint) probe.LocalEndpoint).Port;
		probe.Stop ();
		return port;
	}

	static void Main (string [] args)
	{
		leaks = args.Contains ("leak");
		collects = args.Contains ("collect");
		int port = FreePort ();
		var listener = new HttpListener ();
		listener.Prefixes.Add ($"http://127.0.0.1:{port}/");
		listener.Start ();
		for (int i = 0; i < Handlers; i++)
			Task.Run (() => Serve (listener));
		Console.WriteLine (port);
		Console.In.ReadToEnd ();
		Console.WriteLine (orders);
	}
}
