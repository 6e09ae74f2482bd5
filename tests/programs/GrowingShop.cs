// A slow leak beside a larger table, a bounded cache and heavy churn.
// Usage: GrowingShop static|local|steady ROUNDS [wait]
// With `wait`, it then checks out once for each line of input.
using System;
using System.Collections.Generic;

class Receipt { public long Total = 1, Tax = 2; }       // 32 bytes
class Price { public long Low = 1, High = 2, Mean = 3; }  // 40 bytes
class Page { public byte[] Text = new byte[1000]; }

static class GrowingShop {
  static readonly List<Receipt> receipts = new List<Receipt>();
  static readonly List<Price> prices = new List<Price>();
  static readonly Queue<Page> cache = new Queue<Page>();
  static readonly Random random = new Random(1);
  public static byte[] Scratch;

  static void LoadPrices() {
    for (int i = 0; i < 20000; i++) prices.Add(new Price());  // table
  }

  static void Browse() {
    for (int i = 0; i < 100; i++) cache.Enqueue(new Page());
    while (cache.Count > 900) cache.Dequeue();
  }

  static void Render() {
    for (int i = 0; i < 5000; i++) Scratch = new byte[random.Next(100, 2000)];  // churn
  }

  static void Checkout(List<Receipt> kept) {
    for (int i = 0; i < 50; i++) kept.Add(new Receipt());  // leak
  }

  static void Serve(string mode, int rounds) {
    List<Receipt> kept = mode == "static" ? receipts : new List<Receipt>();
    for (int round = 0; round < rounds; round++) {
      if (round < 3) LoadPrices();
      if (mode == "steady") kept.Clear();
      Browse();
      Render();
      Checkout(kept);
      GC.Collect();
    }
    GC.KeepAlive(kept);
  }

  static void Main(string[] args) {
    Serve(args[0], int.Parse(args[1]));
    Console.WriteLine("{0} {1} served", GC.CollectionCount(0), GC.CollectionCount(1));
    while (args.Length > 2 && Console.ReadLine() != null) {
      Checkout(receipts);
      Console.WriteLine("checked out");
    }
  }
}
