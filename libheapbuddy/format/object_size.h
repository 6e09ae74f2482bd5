#pragma once

#include <cmath>

#include <cstdint>

namespace heapbuddy {

// An object takes its size rounded up to 8 bytes, and every report counts that.
constexpr uint64_t aligned_size(uint64_t bytes) { return (bytes + 7) & ~uint64_t{7}; }

// How many objects of this size are allocated, on average, for each one that is sampled.
inline double objects_per_sample(uint64_t size, uint64_t sample_bytes) {
  return -1 / std::expm1(-static_cast<double>(size) / static_cast<double>(sample_bytes));
}

}  // namespace heapbuddy
