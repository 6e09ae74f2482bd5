#pragma once

#include <vector>

#include "analyzer/html/page_data.h"
#include "analyzer/html/sections.h"
#include "libheapbuddy/model/own_code.h"

namespace heapbuddy {

// The contexts that fit `limits.site_bytes`, as parallel lists of numbers, with the names that they
// need and their live bytes after each of the `detailed` collections. Those that matter least in
// every view are pruned: merged into sites without inner frames, so totals stay exact.
PageSection site_columns_of(const Profile& profile, const std::vector<const Collection*>& detailed,
                            const OwnCode& own_code, const PageLimits& limits,
                            const ProgressCallback& report_progress);

}  // namespace heapbuddy
