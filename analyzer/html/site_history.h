#pragma once

#include <vector>

#include "libheapbuddy/base/progress.h"
#include "libheapbuddy/model/profile.h"
#include "libheapbuddy/report/value.h"

// What contexts had live after the `detailed` collections. Each function reads the log again.
namespace heapbuddy {

constexpr uint32_t kNoPlace = UINT32_MAX;

struct RankedContext {
  ContextId context = 0;
  uint32_t changes = 0;   // of its live bytes, from one detailed collection to the next
  double importance = 0;  // its largest share in any view
};

// Those that allocated anything, the most important first.
std::vector<RankedContext> ranked_contexts(const Profile& profile,
                                           const std::vector<const Collection*>& detailed,
                                           const ProgressCallback& report_progress);

// Each lists the sites whose live bytes differ from the previous one's. `site_of` gives each
// context's site, or kNoPlace.
Value::List live_bytes_by_site(const Profile& profile,
                               const std::vector<const Collection*>& detailed,
                               const std::vector<uint32_t>& site_of, size_t site_count,
                               const ProgressCallback& report_progress);

}  // namespace heapbuddy
