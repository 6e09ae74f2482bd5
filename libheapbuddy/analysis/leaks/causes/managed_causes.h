#pragma once

#include <optional>
#include <span>
#include <vector>

#include "libheapbuddy/analysis/leaks/causes/diagnosis.h"
#include "libheapbuddy/analysis/leaks/causes/run.h"
#include "libheapbuddy/analysis/leaks/series/holder_history.h"

namespace heapbuddy {

struct ManagedCauses {
  std::vector<Cause> structures;  // those that grow or may, and large ones that do not
  std::optional<Examination> latest;
  std::optional<Examination> before_exit;  // the latest at which Main's locals were alive
  bool has_holders = false;                // the latest is a census
};

// By the censuses, which are in order, and by the sites where those end early or are missing.
ManagedCauses find_managed_causes(const Run& run, std::span<const IndexedCensus> censuses);

}  // namespace heapbuddy
