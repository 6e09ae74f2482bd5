#pragma once

#include <algorithm>
#include <cstdint>

#include "libheapbuddy/format/dump_records.h"

namespace heapbuddy {

// A point of a run, by time and by work.
struct RunPoint {
  uint64_t time_us = 0;
  uint64_t allocated_bytes = 0;
};

// Whether auto-collect should force a major collection now. Only a major tells a leak from garbage,
// and SGen makes none until the heap has grown by 16 MB, so a killed run could end without one.
// They are spaced geometrically, which makes about 50 in a week. A heap that would take long to
// collect is left to the collector, which makes a major whenever it has grown by a third.
constexpr bool is_major_due(RunPoint now, RunPoint last_major, uint64_t objects) {
  constexpr uint64_t kFirstUs = 1'000'000;
  constexpr uint64_t kMinGapUs = 400'000;
  constexpr uint64_t kMaxObjects = 1'000'000;
  // An object adds up to 50 ns to the pause, which keeps pauses under 5% of the gap.
  constexpr uint64_t kGapUsPerObject = 1;

  const auto has_grown = [](uint64_t value, uint64_t earlier) {
    return value >= earlier + earlier / 3;
  };
  return now.time_us >= kFirstUs && objects <= kMaxObjects &&
         now.allocated_bytes > last_major.allocated_bytes &&
         now.time_us >= last_major.time_us + std::max(kMinGapUs, objects * kGapUsPerObject) &&
         (has_grown(now.time_us, last_major.time_us) ||
          has_grown(now.allocated_bytes, last_major.allocated_bytes));
}

}  // namespace heapbuddy
