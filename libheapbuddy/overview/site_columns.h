#pragma once

#include <vector>

#include "libheapbuddy/overview/overview.h"

namespace heapbuddy {

// The contexts that fit `limits.site_bytes`, as parallel lists of numbers, with the names that they
// need and their live bytes after each of the `detailed` collections. Those that matter least in
// every view are pruned: merged into sites without inner frames, so totals stay exact.
OverviewPart site_columns_of(const Profile& profile, const std::vector<const Collection*>& detailed,
                             const OverviewLimits& limits, const ProgressCallback& report_progress);

}  // namespace heapbuddy
