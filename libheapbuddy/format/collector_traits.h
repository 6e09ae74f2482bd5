#pragma once

#include "libheapbuddy/format/records.h"

namespace heapbuddy {

constexpr const char* kSgenName = "sgen";
constexpr const char* kBoehmName = "boehm";

// What a reader must know about the collector that a run used.
struct CollectorTraits {
  const char* why_no_dumps = nullptr;  // null if its heap can be dumped
  // By how much Usage::heap_bytes may fall short. SGen's leaves out an estimate of its bookkeeping.
  uint64_t heap_size_margin_bytes = 0;
};

inline CollectorTraits collector_traits(const Process& process) {
  if (process.collector == kBoehmName) return {"dumps need SGen, and this run used Boehm", 0};
  return {nullptr, uint64_t{32} << 20};
}

}  // namespace heapbuddy
