#pragma once

#include "libheapbuddy/format/records.h"

namespace heapbuddy {

// The sum of a log's changes. A log may end before the record that states these totals.
class ChangeTotal {
 public:
  // Brings `usage` up to date. A sampled log's allocated totals are exact, so they stay.
  void add(const ContextChange& change, const Process& process, Usage& usage) {
    sum_ += change.difference;
    usage.live_objects = sum_.live_objects;
    usage.live_bytes = sum_.live_bytes;
    if (process.sampling) return;
    usage.allocated_objects = sum_.allocated_objects;
    usage.allocated_bytes = sum_.allocated_bytes;
  }

 private:
  Counters sum_;  // its ages and weights mean nothing, as they were read at different epochs
};

}  // namespace heapbuddy
