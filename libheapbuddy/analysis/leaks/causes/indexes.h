#pragma once

#include <vector>

#include "libheapbuddy/analysis/leaks/causes/cause.h"
#include "libheapbuddy/analysis/leaks/causes/holder_search.h"
#include "libheapbuddy/analysis/leaks/causes/run.h"

namespace heapbuddy {

// Two structures are one mistake if they refer to the same objects, and one of them has no type of
// the user's to name. `causes` has one for each structure at first.
void merge_indexes(const IndexedCensus& census, const std::vector<Structure>& structures,
                   const Run& run, std::vector<Cause>& causes);

}  // namespace heapbuddy
