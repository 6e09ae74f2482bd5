#pragma once

#include <functional>

namespace heapbuddy {

// Told, now and then, what share of some work is done.
using ProgressCallback = std::function<void(double fraction)>;

// A callback for the part of some work that lies between two fractions of the whole.
inline ProgressCallback portion_of(const ProgressCallback& whole, double from, double to) {
  if (!whole) return {};
  return [=](double fraction) { whole(from + (to - from) * fraction); };
}

}  // namespace heapbuddy
