#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "libheapbuddy/analysis/leaks/arrival_pattern.h"
#include "libheapbuddy/analysis/leaks/births.h"
#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

// The levels of sets of resource sites, in equal steps of time up to where the program was done.
// Nothing in them is garbage.
struct ResourceSeries {
  static constexpr size_t kStepsPerCell = 3;
  static constexpr size_t kSteps = kStepsPerCell * kCells;

  struct Set {
    std::array<Amount, kSteps> live{};              // at the end of each step
    std::array<uint64_t, kSteps> acquired_bytes{};  // so far
    uint64_t peak_bytes = 0;
  };

  uint64_t start_us = 0;  // of a window
  uint64_t end_us = 0;    // counted from that
  std::vector<Set> sets;
  std::array<uint64_t, kSteps> work_bytes{};  // that the program had allocated, managed and native
};

// Replays the log.
ResourceSeries measure_resources(const Profile& profile,
                                 const std::vector<std::vector<SiteId>>& sets);

}  // namespace heapbuddy
