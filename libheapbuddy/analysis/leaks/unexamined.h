#pragma once

#include <vector>

#include "libheapbuddy/analysis/leaks/cause.h"

namespace heapbuddy {

// Only a major collection tells a leak from garbage that was promoted. This finds what piled up
// after the last one that the program ran through, and that none has examined since: the log stops
// first, or the objects were dead by the exit, as those of Main's locals are.
std::vector<Cause> find_unexamined(const Profile& profile, const Charging& charging);

}  // namespace heapbuddy
