#pragma once

#include <cmath>
#include <cstdint>
#include <random>

#include "libheapbuddy/format/sampling.h"

namespace heapbuddy {

// Picks one thread's samples: a Poisson process over the bytes that it allocates.
class Sampler {
 public:
  Sampler(uint64_t sample_bytes, uint64_t seed) : sample_bytes_(sample_bytes), random_(seed) {
    draw_next_gap();
  }

  bool passes_over(uint64_t size) {
    if (size > bytes_to_next_) return false;
    bytes_to_next_ -= size;
    return true;
  }

  // Call for each object that was not passed over. Returns how many it stands for, times `factor`.
  // A coin rounds that, so that counters stay integers and estimates unbiased.
  uint32_t take(uint64_t size, uint32_t factor = 1) {
    draw_next_gap();
    const double objects = factor * Sampling::by_bytes(sample_bytes_).objects_per_sample(size);
    return static_cast<uint32_t>(std::fmin(objects + uniform(), UINT32_MAX));
  }

 private:
  double uniform() { return std::generate_canonical<double, 53>(random_); }

  void draw_next_gap() {
    const double gap = -std::log1p(-uniform()) * static_cast<double>(sample_bytes_);
    bytes_to_next_ = static_cast<uint64_t>(std::fmin(gap, 0x1p62));
  }

  uint64_t bytes_to_next_ = 0;
  uint64_t sample_bytes_;
  std::mt19937_64 random_;
};

}  // namespace heapbuddy
