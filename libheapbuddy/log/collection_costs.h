#pragma once

#include "libheapbuddy/log/records.h"

namespace heapbuddy {

// For a TOTAL row. A figure that no collection reported stays empty.
inline void add_costs(Collection& total, const Collection& more) {
  const auto add = [](std::optional<uint64_t>& sum, std::optional<uint64_t> part) {
    if (part) sum = sum.value_or(0) + *part;
  };
  for (const auto member : {&Collection::pause_ns, &Collection::profiler_ns,
                            &Collection::freed_objects, &Collection::freed_bytes,
                            &Collection::heap_gained_bytes, &Collection::heap_released_bytes}) {
    total.*member += more.*member;
  }
  for (size_t phase = 0; phase < kPhaseNames.size(); ++phase) {
    add(total.phases_ns[phase], more.phases_ns[phase]);
  }
  add(total.promoted_bytes, more.promoted_bytes);
  add(total.pinned_objects, more.pinned_objects);
}

}  // namespace heapbuddy
