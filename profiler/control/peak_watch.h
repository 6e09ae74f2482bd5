#pragma once

#include <algorithm>
#include <cstdint>

namespace heapbuddy {

// Decides when dump=peak looks at the heap, and when it dumps. A rising heap is dumped at every
// 40%, and one that has come to rest at 10% above the last dump.
class PeakWatch {
 public:
  // `bytes` includes garbage, so a trace must confirm it.
  bool is_worth_tracing(uint64_t bytes, uint64_t time_us) {
    if (bytes > level_ + level_ / 50 || bytes < level_ - level_ / 50) {
      level_ = bytes;
      level_since_us_ = time_us;
    }
    const bool is_at_rest = time_us - level_since_us_ >= kRestUs;
    const uint64_t base = std::max(dumped_bytes_, refuted_bytes_);
    return is_at_rest ? bytes >= std::max(kMinBytes, base + base / 10)
                      : bytes >= std::max(kMinRisingBytes, base + base * 2 / 5);
  }

  // What that trace must find for a dump.
  uint64_t min_bytes() const { return std::max(kMinBytes, dumped_bytes_ + dumped_bytes_ / 10); }

  // After it. If it found garbage, as much again is not believed. `garbage_bytes` of that are left
  // out of later figures.
  void note(uint64_t reachable_bytes, uint64_t garbage_bytes) {
    if (reachable_bytes >= min_bytes()) {
      dumped_bytes_ = reachable_bytes;
    } else {
      refuted_bytes_ = level_ - std::min(level_, garbage_bytes);
    }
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
