#pragma once

#include <cstdint>
#include <vector>

#include "libheapbuddy/analysis/leaks/cause.h"

namespace heapbuddy {

// What a cause's contexts had live at the start and after major collections. They may also have
// objects elsewhere.
struct SizeHistory {
  std::vector<uint64_t> times_us;
  std::vector<uint64_t> bytes;
};

// Those of the first `max` causes. Replays the log.
std::vector<SizeHistory> histories_of(const Profile& profile, const std::vector<Cause>& causes,
                                      size_t max);

}  // namespace heapbuddy
