#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/run/sites.h"

namespace heapbuddy {

enum class Grouping { kByType, kByBacktrace };

struct DifferenceSide {
  Counters counters;
  std::vector<StackId> stacks;
};

struct Difference {
  std::string type;  // without ordinals if it stands for several
  DifferenceSide before;
  DifferenceSide after;

  int64_t change(uint64_t Counters::*counter) const {
    return static_cast<int64_t>(after.counters.*counter - before.counters.*counter);
  }
  uint64_t distance(uint64_t Counters::*counter) const {
    const auto [low, high] = std::minmax(before.counters.*counter, after.counters.*counter);
    return high - low;
  }
};

bool is_same_run(const Profile& one, const Profile& other);

// The types or sites whose counters differ. They are matched by name, and between runs without
// regard to lines.
std::vector<Difference> find_differences(const Profile& before, const Profile& after,
                                         Grouping grouping, const std::string& match,
                                         const Charging& charging);

}  // namespace heapbuddy
