#pragma once

#include "libheapbuddy/format/records.h"

namespace heapbuddy {

constexpr const char* kSgenName = "sgen";
constexpr const char* kBoehmName = "boehm";

// SGen keeps a larger object out of the nursery, and only a major collection frees it.
constexpr uint64_t kMaxSmallObjectBytes = 8000;

// What a reader must know about the collector that a run used.
struct CollectorTraits {
  // If not, a dump has what the roots and the recorded objects lead to.
  bool has_heap_walk = true;
  // If not, a ConditionalWeakTable keeps its keys and values alive.
  bool has_ephemerons = true;
  // By how much Usage::heap_bytes may fall short. SGen's leaves out an estimate of its bookkeeping.
  uint64_t heap_size_margin_bytes = 0;
};

inline CollectorTraits collector_traits(const Process& process) {
  if (process.collector == kBoehmName) return {false, false, 0};
  return {true, true, uint64_t{32} << 20};
}

}  // namespace heapbuddy
