// libxml2 builds each document from hundreds of small blocks, and xmlFreeDoc is forgotten for one in five.
// Cause: native Validate libxml2
using System;
using System.Linq;
using System.Runtime.InteropServices;

static class XmlDocuments {
    [DllImport("libxml2.so.2")] static extern IntPtr xmlReadMemory(string text, int length, string url, string encoding, int options);
    [DllImport("libxml2.so.2")] static extern void xmlFreeDoc(IntPtr document);
    static readonly string feed = "<feed>" + string.Concat(Enumerable.Range(0, 60).Select(i => $"<item id='{i}'>text</item>")) + "</feed>";

    static void Validate(bool isRejected) {
        var document = xmlReadMemory(feed, feed.Length, null, null, 0);
        if (isRejected && !Case.Fixed) return;
        xmlFreeDoc(document);
    }
    static void Main() => Case.Rounds(_ => { for (int i = 0; i < 10; i++) Validate(i % 5 == 0); });
}
