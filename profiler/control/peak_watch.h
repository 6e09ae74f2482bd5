#pragma once

#include <algorithm>
#include <cstdint>

namespace heapbuddy {

// Decides when dump=peak looks at the heap, and when it dumps. A rising heap is dumped at every
// 40%, and one that has come to rest at 10% above the last dump.
class PeakWatch {
 public:
  // `bytes` includes garbage, so a major collection must confirm it.
  bool is_worth_collecting(uint64_t bytes, uint64_t time_us) {
    if (bytes > level_ + level_ / 50 || bytes < level_ - level_ / 50) {
      level_ = bytes;
      level_since_us_ = time_us;
    }
    const bool is_at_rest = time_us - level_since_us_ >= kRestUs;
    const uint64_t base = std::max(dumped_bytes_, refuted_bytes_);
    return is_at_rest ? bytes >= std::max(kMinBytes, base + base / 10)
                      : bytes >= std::max(kMinRisingBytes, base + base * 2 / 5);
  }

  // After that collection. If it was garbage, as much again is not believed.
  bool is_worth_dumping(uint64_t live_bytes) {
    const bool is_higher = live_bytes >= std::max(kMinBytes, dumped_bytes_ + dumped_bytes_ / 10);
    (is_higher ? dumped_bytes_ : refuted_bytes_) = is_higher ? live_bytes : level_;
    return is_higher;
  }

 private:
  static constexpr uint64_t kMinBytes = 256 << 10;
  static constexpr uint64_t kMinRisingBytes = 8 << 20;
  static constexpr uint64_t kRestUs =
      220'000;  // just over a tick of the writer, which publishes the figure

  uint64_t dumped_bytes_ = 0;
  uint64_t refuted_bytes_ = 0;
  uint64_t level_ = 0;
  uint64_t level_since_us_ = 0;
};

}  // namespace heapbuddy
