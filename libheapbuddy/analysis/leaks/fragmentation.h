#pragma once

#include <vector>

#include "libheapbuddy/analysis/leaks/cause.h"

namespace heapbuddy {

// Memory that stays resident after a burst, because a few survivors lie all over it: in the managed
// heap, or in malloc's. It needs native=on, and may replay the log.
std::vector<Cause> find_fragmentation(const Profile& profile, const Charging& charging);

}  // namespace heapbuddy
