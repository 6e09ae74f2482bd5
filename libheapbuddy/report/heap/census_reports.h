#pragma once

#include <string>

#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/model/profile.h"
#include "libheapbuddy/report/selection.h"

// What `retained` and `why` can tell from a log's latest holder census, in the rows that a dump
// gives. The profile has a census. The first two throw an Error for an unknown sort key.
namespace heapbuddy {

Report census_retained_by_type(const Profile& profile, const Selection& selection);

// The objects that are alone on their path, and beneath no other such that matches.
Report census_retained_by_object(const Profile& profile, const Selection& selection);

// A row for each of the larger paths, in preorder, with its "depth".
Report census_tree(const Profile& profile, size_t limit);

// Throws an Error for an object's id.
Report census_why_report(const Profile& profile, const std::string& type, size_t limit,
                         const Charging& charging);

}  // namespace heapbuddy
