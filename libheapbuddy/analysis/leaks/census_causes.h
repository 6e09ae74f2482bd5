#pragma once

#include <functional>
#include <vector>

#include "libheapbuddy/analysis/leaks/cause.h"
#include "libheapbuddy/analysis/run/sites.h"

namespace heapbuddy {

// Finds what grows by a census alone, among the contexts for which `is_wanted`. The holders stay
// unknown. The result also has the largest groups that do not grow.
std::vector<Cause> find_census_causes(const Profile& profile, const SurvivorTable& census,
                                      const Charging& charging,
                                      const std::function<bool(ContextId)>& is_wanted);

}  // namespace heapbuddy
