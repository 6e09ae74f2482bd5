#pragma once

#include <span>
#include <vector>

#include "libheapbuddy/analysis/leaks/causes/diagnosis.h"
#include "libheapbuddy/analysis/leaks/causes/managed_causes.h"
#include "libheapbuddy/analysis/leaks/causes/run.h"

// Whether a log speaks for the whole of its run.
namespace heapbuddy {

// What has piled up since the heap was last examined, if that is enough to matter and is not
// more of what is `known` to grow.
std::vector<Cause> find_unexamined_causes(const Run& run, const ManagedCauses& managed,
                                          std::span<const Cause> known);

// Why the log could have missed a leak; kNone if it could not.
Obstacle find_gap(const Run& run, const ManagedCauses& managed);

}  // namespace heapbuddy
