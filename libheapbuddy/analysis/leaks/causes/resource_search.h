#pragma once

#include <vector>

#include "libheapbuddy/analysis/leaks/causes/run.h"
#include "libheapbuddy/analysis/leaks/growth/growth.h"

namespace heapbuddy {

// Some sites of one resource, and how what they have live grew: in bytes for memory, and otherwise
// in number.
struct ResourceGroup {
  Resource resource = Resource::kBlock;
  std::vector<SiteId> sites = {};  // the largest first
  ResourceCounters counters = {};
  std::vector<Amount> levels = {};  // by checkpoint
  Series series = {};
  Growth growth = {};
  // If so, the counters, the series and the growth are those from before the clean-up.
  bool is_freed_at_end = false;
};

// The narrowest groups that grow or may: a call path, or else all paths through one line of the
// program's own, or else all sites of a library. The rest are grouped by line. No site is in two.
std::vector<ResourceGroup> find_resource_groups(const Run& run);

}  // namespace heapbuddy
