using System;
using System.Runtime.Serialization;

namespace HeapBuddy {

/// <summary>An assertion of <see cref="Heap"/> was measured, and does not hold.</summary>
[Serializable]
public sealed class HeapAssertionException : Exception {
    internal HeapAssertionException(string message) : base(message) { }

    HeapAssertionException(SerializationInfo info, StreamingContext context)
        : base(info, context) { }
}

}
