#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/leaks.h"
#include "libheapbuddy/heap/holder_tree.h"

namespace heapbuddy {

// The costly results behind an overview, which do not depend on its limits.
struct Findings {
  Leaks leaks;
  // The rest is from the latest heap dump, and empty without one.
  std::optional<HolderNode> dominator_tree;
  std::string dump;  // which one it is
  std::vector<std::string> dump_notes;
};

// A dump that cannot be read is a note, not an error: the log is still worth showing.
Findings findings_of(const Profile& profile, const LiveHistory& history,
                     const ProgressCallback& report_progress = {});

}  // namespace heapbuddy
