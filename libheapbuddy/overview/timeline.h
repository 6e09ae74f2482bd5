#pragma once

#include <vector>

#include "libheapbuddy/analysis/snapshots.h"
#include "libheapbuddy/overview/overview.h"

namespace heapbuddy {

// Live bytes by type, the size of the process, and pauses, over time.
OverviewPart timeline_of(const Profile& profile, const std::vector<Snapshot>& snapshots,
                         const OverviewLimits& limits, const ProgressCallback& report_progress);

// About `most` of the timeline's collections, in order and spread over time, the peak among them.
std::vector<const Collection*> collections_to_detail(const Profile& profile,
                                                     const std::vector<Snapshot>& snapshots,
                                                     size_t most);

}  // namespace heapbuddy
