// A suite in which one test leaves something behind.
using System.Collections.Generic;
using NUnit.Framework;

[TestFixture]
public class ShelfTests {
  static readonly List<byte[]> Shelf = new List<byte[]>();

  [Test]
  public void Stocks() {
    for (int i = 0; i < 100; i++) Shelf.Add(new byte[5000]);
  }

  [Test]
  public void Counts() { Assert.AreEqual(5000, new byte[5000].Length); }
}
