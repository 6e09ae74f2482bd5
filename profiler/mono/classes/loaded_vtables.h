#pragma once

#include <vector>

#include "profiler/mono/api.h"
#include "profiler/support/memory_probe.h"

namespace heapbuddy {

// The vtables that the AppDomains have made so far. Mono's public way to a vtable makes one if
// there is none, which loads types and assemblies, so this reads its private lists. On a thread
// that Mono knows, with unloads held off. Throws an Error if the lists are not found.
std::vector<MonoVTable*> loaded_vtables(const MemoryProbe& memory);

}  // namespace heapbuddy
