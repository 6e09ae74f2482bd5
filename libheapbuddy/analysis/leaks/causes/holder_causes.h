#pragma once

#include <vector>

#include "libheapbuddy/analysis/leaks/causes/cause.h"
#include "libheapbuddy/analysis/leaks/causes/run.h"
#include "libheapbuddy/analysis/leaks/series/holder_history.h"

namespace heapbuddy {

// The structures of one census, each with what it holds and how. One that only indexes another's
// objects becomes a second holder of that one. What `last`, a later census, has lost is marked as
// freed at the end.
std::vector<Cause> find_holder_causes(const Run& run, const HolderHistory& history,
                                      const IndexedCensus& last);

}  // namespace heapbuddy
