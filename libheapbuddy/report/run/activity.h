#pragma once

#include "libheapbuddy/analysis/run/recent_activity.h"
#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {

struct ActivityQuery {
  bool by_site = false;  // a row for each type and allocating line, not for each type
  Selection selection;
  Charging charging;
};

constexpr const char* kActivitySortKeys = "live, growth, rate or total";

// Its "sort" field is the key of the column that orders the rows. Throws an Error for an unknown
// sort key.
Report activity_report(const Profile& profile, const RecentActivity& activity,
                       const ActivityQuery& query);

}  // namespace heapbuddy
