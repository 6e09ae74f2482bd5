// Ends with one shelf larger than its like, a crate that two statics share, and copies of a secret.
using System;
using System.Collections.Generic;

namespace Acme.Storage {
  class Shelf {
    public byte[] Goods;
  }

  class Crate {
    public long[] Goods = new long[50000];
  }

  static class Depot {
    static readonly List<Shelf> Shelves = new List<Shelf>();
    static readonly List<string> Labels = new List<string>();
    public static Crate[] Inbound, Outbound;

    static void Stock(int bytes) {
      var shelf = new Shelf { Goods = new byte[bytes] };
      new Random(bytes).NextBytes(shelf.Goods);
      Shelves.Add(shelf);
    }

    static void Label() {
      for (int i = 0; i < 20000; i++) Labels.Add(new string("swordfish-4111".ToCharArray()));
    }

    static void Main() {
      for (int i = 0; i < 20; i++) Stock(i == 7 ? 2000000 : 50000);
      Label();
      Café.Größe.Repo.Load<Café.Größe.Bestellung>();
      Inbound = new[] { new Crate() };
      Outbound = new[] { Inbound[0] };
    }
  }
}

// Names that are hard to shorten.
namespace Café.Größe {
  class Bestellung {}

  static class Repo {
    [System.Runtime.CompilerServices.MethodImpl(
        System.Runtime.CompilerServices.MethodImplOptions.NoInlining)]
    public static T[] Load<T>() { return new T[20000]; }
  }
}
