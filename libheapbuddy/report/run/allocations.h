#pragma once

#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/report/report.h"
#include "libheapbuddy/report/selection.h"

// The `types` and `backtraces` reports. Both throw an Error for an unknown sort key.
namespace heapbuddy {

constexpr const char* kAllocationSortKeys = "total, count, average, age, live, live-count or name";

Report types_report(const Profile& profile, const Selection& selection);
Report backtraces_report(const Profile& profile, const Selection& selection,
                         const Charging& charging = {});

}  // namespace heapbuddy
