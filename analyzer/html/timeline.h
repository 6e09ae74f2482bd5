#pragma once

#include <vector>

#include "analyzer/html/page_data.h"
#include "analyzer/html/sections.h"
#include "libheapbuddy/analysis/run/graph_points.h"

namespace heapbuddy {

// Live bytes by type and by holder, the size of the process, pauses and marks, over time.
PageSection timeline_of(const Profile& profile, const std::vector<GraphPoint>& points,
                        const PageLimits& limits, const ProgressCallback& report_progress);

// About `most` of the timeline's collections, in order and spread over time, the peak among them.
std::vector<const Collection*> collections_to_detail(const Profile& profile,
                                                     const std::vector<GraphPoint>& points,
                                                     size_t max);

}  // namespace heapbuddy
