#pragma once

#include <vector>

#include "libheapbuddy/model/profile.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {

constexpr const char* kCollectionSortKeys = "gc, pause, freed or promoted";

// A row per collection; `selection.match` looks at kinds and reasons. The fields "total", "pauses"
// (percentiles by kind) and "longest" cover every row that matches, shown or not.
Report gcstats_report(const Profile& profile, const Selection& selection = {});

// The longest of the program's own pauses, with the columns that tell which they were
// and why.
Table longest_pauses(const Profile& profile, std::vector<const CollectionEntry*> collections,
                     size_t limit);

}  // namespace heapbuddy
