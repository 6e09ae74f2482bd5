#pragma once

#include <span>
#include <vector>

#include "libheapbuddy/analysis/leaks/causes/cause.h"
#include "libheapbuddy/analysis/leaks/causes/run.h"
#include "libheapbuddy/analysis/leaks/series/holder_history.h"

namespace heapbuddy {

// Memory that stays resident after a burst, because a few survivors lie all over it: in the managed
// heap, or in malloc's. It needs native=on.
std::vector<Cause> find_fragmentation(const Run& run, std::span<const IndexedCensus> censuses);

}  // namespace heapbuddy
