#pragma once

#include <cmath>
#include <cstdint>
#include <random>

#include "libheapbuddy/format/object_size.h"
#include "profiler/accounting/tracked_object.h"

namespace heapbuddy {

inline uint64_t objects_represented(const TrackedObject& object, uint64_t sample_bytes) {
  if (object.weighting == Weighting::kItself) [[likely]] {
    return 1;
  }
  return static_cast<uint64_t>(objects_per_sample(object.size(), sample_bytes)) +
         (object.weighting == Weighting::kRoundedUp ? 1 : 0);
}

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

  // Call for each object that was not passed over.
  Weighting take(uint64_t size) {
    draw_next_gap();
    const double share = objects_per_sample(size, sample_bytes_);
    return uniform() < share - std::floor(share) ? Weighting::kRoundedUp : Weighting::kRoundedDown;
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
