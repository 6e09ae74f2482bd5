#pragma once

#include <optional>

#include "libheapbuddy/analysis/budgets/match_scope.h"
#include "libheapbuddy/analysis/run/peak.h"

namespace heapbuddy {

// Bounds on what a MatchScope had live.
struct MatchedBytes {
  Bounds peak;
  std::optional<uint64_t> peak_collection;  // which proves its lower bound

  Bounds at_end;

  // The most that stayed in one AppDomain until it was unloaded, and the collection that shows it.
  Bounds until_unload;
  std::optional<uint64_t> unload_collection;
  bool has_unmeasured_unload = false;  // the upper bound is then only that of the peak
};

// Reads the log again.
MatchedBytes measure_matched_bytes(const Profile& profile, const MatchScope& scope);

}  // namespace heapbuddy
