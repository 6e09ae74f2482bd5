#pragma once

#include <cstdint>
#include <span>

#include "libheapbuddy/census/census.h"
#include "libheapbuddy/model/heap_graph.h"

namespace heapbuddy {

// The census that the module would have taken of a dump's heap. `known_paths` are the sorted_keys()
// of an earlier one. A dump does not tell the head's `allocated_bytes`, the graph has no contents
// for the MemberStates, and in version 1 every origin is in the first age band.
PackedCensus census_of(const HeapGraph& graph, std::span<const uint64_t> known_paths = {});

}  // namespace heapbuddy
