#pragma once

#include "profiler/mono/heap_observer.h"
#include "profiler/support/address_set.h"

// Mono's walk of SGen's heap. It is valid from the end of a collection until the world restarts.
namespace heapbuddy {

// The addresses of all objects, each also shown to `observer` if there is one.
AddressSet walk_heap(const WorldStopped& stopped, HeapObserver* observer);

// Those of the nursery alone, in microseconds.
AddressSet walk_nursery(const WorldStopped& stopped);

}  // namespace heapbuddy
