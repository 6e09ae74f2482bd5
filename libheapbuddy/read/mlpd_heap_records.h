#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "libheapbuddy/census/census.h"
#include "libheapbuddy/read/dump_reader.h"
#include "libheapbuddy/read/mlpd_heapshot.h"

// A resolved heapshot as the two things that the module would have written of that heap.
namespace heapbuddy::mlpd {

// `known_paths` has the keys of the previous census, in order.
PackedCensus census_of(Heapshot& heapshot, std::span<const Root> roots, HeapNames& names,
                       CensusHead head, std::span<const uint64_t> known_paths);

// All that lies between a dump's definitions and its end.
void deliver_objects(Heapshot& heapshot, std::span<const Root> roots, HeapNames& names,
                     DumpSink& sink);

}  // namespace heapbuddy::mlpd
