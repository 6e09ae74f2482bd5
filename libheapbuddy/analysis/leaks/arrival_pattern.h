#pragma once

#include <array>
#include <cstddef>

namespace heapbuddy {

// Tells steady growth from a warm-up by when a structure's members arrived. docs/leaks.md gives the
// rules in words.

// A run, by time or by work, in equal cells.
constexpr size_t kCells = 40;

// How many members arrived in each cell; in a sampled run, how many samples.
using Arrivals = std::array<double, kCells>;

struct ArrivalPattern {
  // From the least suspicious to the most.
  enum class Kind {
    kTooFew,
    kClustered,  // in one or two short stretches
    kStopped,    // over a long stretch, which is well over or slowing down
    kLatelyStopped,
    kSteady,  // evenly or in bursts, up to the end
  };

  Kind kind = Kind::kTooFew;
  size_t first = 0;  // the cells in which they arrived
  size_t end = 0;
};

// The most suspicious pattern in the cells before `end`, once any load at the start is set aside.
ArrivalPattern find_pattern(const Arrivals& arrivals, double min_count, size_t end = kCells);

}  // namespace heapbuddy
