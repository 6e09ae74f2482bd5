#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "libheapbuddy/format/records.h"
#include "profiler/accounting/sampler.h"
#include "profiler/support/owned_count.h"

namespace heapbuddy {

// A stretch of time in which allocations are heard, on the clock of monotonic_ns().
struct Window {
  static constexpr uint64_t kNoEnd = UINT64_MAX;

  uint64_t end_ns = kNoEnd;
  double weight = 1;  // its length and the gap before it, over its length
};

// One thread's part in sampling by time. Two things keep its estimates right:
//
//  - A thread that is heard runs slower, the more so the faster it allocates. So a window lasts
//    longer for each thread by the time that the hook takes from it.
//  - Where the collector tells what a thread has allocated in all, the next windows' weights make
//    up for what the estimates lack, within a half.
class WindowListener {
 public:
  // A window records the first objects of each type, so that a rare type is not missed. The later
  // ones are sampled by bytes as well.
  static constexpr uint64_t kThinningBytes = 4096;
  // What being heard costs for each object, Mono's call included, and what recording adds.
  static constexpr uint64_t kHearingNs = 17;
  static constexpr uint64_t kRecordingNs = 40;

  bool is_in(uint64_t window_end_ns) const { return window_.end_ns == window_end_ns; }
  // At the thread's first allocation in a window.
  void enter(const Window& window, uint64_t now_ns, std::optional<uint64_t> allocated_bytes);

  // For each allocation. `now_ns()` is called for only a few of them.
  bool hears(const auto& now_ns) {
    if (!is_open_) return false;
    if (++heard_ >= next_check_) [[unlikely]] {
      check(now_ns());
    }
    return is_open_;
  }

  // For each that it hears: how many objects it stands for, or 0 if it is passed over.
  uint32_t weigh(Sampler& sampler, TypeId type, uint64_t size) {
    uint32_t weight = weight_;
    if (uint8_t& seen = seen_[type % seen_.size()]; seen < kUnthinnedObjects) {
      seen += thins_ ? 1 : 0;
    } else {
      if (sampler.passes_over(size)) return 0;
      weight = sampler.take(size, weight);
    }
    if (weight * size > max_bytes_) [[unlikely]] {
      weight = 1 + max_bytes_ / size;
    }
    estimated_bytes_ += weight * size;
    lost_ns_.add(kRecordingNs);
    return weight;
  }

  // For what the hook did beyond its usual work. The thread may have been suspended meanwhile.
  void add_lost_ns(uint64_t nanoseconds) { lost_ns_.add(std::min(nanoseconds, kMaxStepNs)); }

  // These two may be read by any thread. The first is a total.
  uint64_t lost_ns() const { return lost_ns_.get(); }
  uint64_t end_ns() const { return end_ns_.get(); }

  // When the state passes to another thread.
  void forget_thread();

 private:
  static constexpr uint8_t kUnthinnedObjects = 8;
  static constexpr uint64_t kMaxStepNs = 1'000'000;

  void check(uint64_t now_ns);
  double correction_for(uint64_t allocated_bytes);

  Window window_ = {0};
  bool is_open_ = false;
  bool thins_ = false;
  uint32_t weight_ = 1;
  uint64_t heard_ = 0;
  uint64_t checked_ = 0;  // of those, at the latest check
  uint64_t next_check_ = 0;
  uint64_t max_bytes_ = 0;  // that one object may stand for
  uint64_t entered_ns_ = 0;
  uint64_t lost_before_ns_ = 0;
  OwnedCount lost_ns_;
  OwnedCount end_ns_;
  std::array<uint8_t, 512> seen_{};  // by type

  // Since the thread entered its latest window.
  uint64_t estimated_bytes_ = 0;
  uint64_t allocated_bytes_ = 0;  // its total until then
  uint64_t interval_bytes_ = 0;   // of those, since it entered the one before
  // Over its recent windows.
  double usual_bytes_ = 0;  // that one stands for
  double deficit_bytes_ = 0;
};

}  // namespace heapbuddy
