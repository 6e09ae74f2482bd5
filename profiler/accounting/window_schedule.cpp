#include "profiler/accounting/window_schedule.h"

#include <algorithm>

namespace heapbuddy {
namespace {

// Each window wakes a thread twice, and begins with cold caches.
constexpr double kMinPeriodNs = 20e6;
constexpr double kMinLengthNs = 1e6;
constexpr uint64_t kWithoutGapNs = 50'000'000;

constexpr double kAffordableLoad = 0.1;  // of the share
constexpr double kLoadMemoryNs = 250e6;

}  // namespace

WindowSchedule::Next WindowSchedule::next() {
  const double affordable = kAffordableLoad * time_share_;
  if (load_ <= affordable) return {0, kWithoutGapNs};
  // Weights are whole numbers, so there is little to gain between a half and all.
  const double share = std::max(time_share_, std::min(0.5, affordable / load_));
  const double length_ns = std::max(kMinLengthNs, share * kMinPeriodNs);
  const double gap_ns =
      length_ns * (1 / share - 1) * std::uniform_real_distribution(0.5, 1.5)(random_);
  return {static_cast<uint64_t>(gap_ns) + 1, static_cast<uint64_t>(length_ns)};
}

void WindowSchedule::note(uint64_t gap_ns, uint64_t length_ns, uint64_t lost_ns) {
  const double load = static_cast<double>(lost_ns) / static_cast<double>(length_ns);
  load_ += (load - load_) * std::min(1.0, static_cast<double>(gap_ns + length_ns) / kLoadMemoryNs);
}

}  // namespace heapbuddy
