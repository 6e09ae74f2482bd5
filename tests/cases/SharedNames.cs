// Readers share one NameTable, which keeps every name that a document has had. A large catalogue
// makes that small for the process.
// Cause: managed NameTable Parse
using System;
using System.IO;
using System.Xml;

static class SharedNames {
    static readonly XmlReaderSettings shared = new XmlReaderSettings { NameTable = new NameTable() };
    static readonly byte[][] catalogue = Array.ConvertAll(new int[3000], _ => new byte[6000]);

    static void Parse(string document) {
        using (var reader = XmlReader.Create(new StringReader(document), Case.Fixed ? null : shared))
            while (reader.Read()) Case.Sink = catalogue;
    }
    static void Main() => Case.Rounds(_ => {
        for (int i = 0; i < 10; i++) Parse("<order xmlns='urn:" + Guid.NewGuid() + "'/>");
    });
}
