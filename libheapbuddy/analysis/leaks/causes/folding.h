#pragma once

#include <vector>

#include "libheapbuddy/analysis/leaks/causes/cause.h"
#include "libheapbuddy/analysis/leaks/causes/run.h"

namespace heapbuddy {

// One mistake shows in several places: a leaked thread has a stack, handles, objects and blocks of
// Mono's. This folds each growth that follows from another into that one, so that it is given once.
void fold_consequences(const Run& run, std::vector<Cause>& found);

}  // namespace heapbuddy
