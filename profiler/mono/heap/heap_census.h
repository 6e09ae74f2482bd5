#pragma once

#include <cstdint>
#include <span>

#include "libheapbuddy/format/census_records.h"
#include "profiler/mono/heap/traced_heap.h"

namespace heapbuddy {

// The time of a census on each of the clocks that a StateField may use, in ticks of 100 ns.
struct StateClocks {
  // The heap is that of a pause, and a child may get to read it much later. Safe in a pause.
  static StateClocks ago(uint64_t age_us, int64_t local_offset_seconds);

  int64_t monotonic = 0;
  int64_t utc = 0;
  int64_t local = 0;
};

// Appends what follows the head in a census record, and fills in what the head says of that. False
// if memory ran out. Safe in a pause.
bool write_census_entries(TracedHeap& heap, std::span<const uint64_t> known_paths,
                          const StateClocks& clocks, CensusHead& head, ByteBuffer& entries);

}  // namespace heapbuddy
