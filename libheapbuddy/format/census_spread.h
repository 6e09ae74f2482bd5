#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "libheapbuddy/format/census_records.h"

namespace heapbuddy {

// Whether to keep each of a run's censuses, if only `count` may stay. The latest is the last to go,
// and before it the first and the largest. The others are spread over time and over work, and lie
// closer near the end.
std::vector<bool> choose_censuses(std::span<const CensusHead> censuses, size_t count);

}  // namespace heapbuddy
