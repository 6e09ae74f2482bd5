// For each line of input: keeps 1,000 receipts of 1,016 bytes, drops 100,000 coupons of 24 bytes,
// collects, and prints the round's number.
using System;
using System.Collections.Generic;

unsafe class Receipt {
  public struct Paper {
    public fixed byte Text[1000];
  }
  public Paper Printed = default(Paper);
}

class Coupon {
  public long Cents = 50;
}

static class Till {
  static readonly List<Receipt> Drawer = new List<Receipt>();
  public static Coupon Latest;

  static void Checkout() {
    for (int i = 0; i < 1000; i++) {
      Drawer.Add(new Receipt());  // the leak
    }
  }

  static void Advertise() {
    for (int i = 0; i < 100000; i++) {
      Latest = new Coupon();
    }
    Latest = null;
  }

  static void Main(string[] arguments) {
    // Given a number of rounds, it does not wait for input.
    int rounds = arguments.Length > 0 ? int.Parse(arguments[0]) : int.MaxValue;
    for (int round = 1; round <= rounds; round++) {
      if (arguments.Length == 0 && Console.ReadLine() == null) return;
      Checkout();
      Advertise();
      GC.Collect();
      Console.WriteLine("round {0}.", round);
    }
  }
}
