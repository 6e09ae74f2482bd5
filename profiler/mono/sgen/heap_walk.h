#pragma once

#include "profiler/support/address_set.h"
#include "profiler/support/world_stopped.h"

// Mono's walk of SGen's heap. It is valid from the end of a collection until the world restarts.
namespace heapbuddy {

// The addresses of all objects.
AddressSet walk_heap(const WorldStopped& stopped);

// Those of the nursery alone, in microseconds.
AddressSet walk_nursery(const WorldStopped& stopped);

}  // namespace heapbuddy
