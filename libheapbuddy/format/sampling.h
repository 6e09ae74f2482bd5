#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace heapbuddy {

// Which allocations a run records, in the one word that the log has for it.
struct Sampling {
  // With this bit, the rest is a share of the time in millionths. Without it, the word is the bytes
  // for each sample, or 0 if every allocation is recorded.
  static constexpr uint64_t kByTime = uint64_t{1} << 62;
  static constexpr double kMillion = 1e6;

  uint64_t word = 0;

  static Sampling by_bytes(uint64_t bytes) { return {std::min(bytes, kByTime - 1)}; }
  static Sampling by_time(double share) {
    return {share < 1 ? kByTime | std::llround(share * kMillion) : 0};
  }

  explicit operator bool() const { return word != 0; }
  bool operator==(const Sampling&) const = default;

  // If so, the run's allocated totals are estimates too.
  bool is_by_time() const { return word >= kByTime; }
  uint64_t bytes() const { return is_by_time() ? 0 : word; }
  double time_share() const {
    return is_by_time()
               ? std::clamp<double>(static_cast<double>(word - kByTime), 1, kMillion) / kMillion
               : 1;
  }

  // How many objects of this size are allocated, on average, for each one that is recorded. By
  // time it is fewer while the program allocates little.
  double objects_per_sample(uint64_t size) const {
    if (bytes() == 0) return 1 / time_share();
    return -1 / std::expm1(-static_cast<double>(size) / static_cast<double>(word));
  }
};

}  // namespace heapbuddy
