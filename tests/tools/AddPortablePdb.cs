// Copies an assembly, with a portable .pdb that puts every method at line 4242 of Portable.cs.
// Debian's C# compiler writes only .mdb files.
using System.Linq;
using Mono.Cecil;
using Mono.Cecil.Cil;

static class AddPortablePdb {
	static void Main (string [] arguments)
	{
		var module = ModuleDefinition.ReadModule (arguments [0]);
		var document = new Document ("/src/Portable.cs");
		foreach (var method in module.GetTypes ().SelectMany (type => type.Methods).Where (method => method.HasBody)) {
			method.DebugInformation.SequencePoints.Add (new SequencePoint (method.Body.Instructions [0], document) {
				StartLine = 4242, EndLine = 4242, StartColumn = 1, EndColumn = 2
			});
		}
		module.Write (arguments [1], new WriterParameters { SymbolWriterProvider = new PortablePdbWriterProvider () });
	}
}
