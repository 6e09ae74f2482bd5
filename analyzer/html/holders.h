#pragma once

#include "analyzer/html/page_analysis.h"
#include "analyzer/html/sections.h"

namespace heapbuddy {

// The dump's dominator tree, as rows with a depth. It needs a dump.
PageSection dump_holders(const PageAnalysis& analysis, size_t max_depth);

// The same rows from the latest census, which the profile must have.
PageSection census_holders(const Profile& profile, size_t max_depth);

}  // namespace heapbuddy
