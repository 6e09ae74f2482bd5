#include "profiler/accounting/window_listener.h"

#include <cmath>
#include <utility>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

// The clock is read for each of a window's first objects, and then ever more rarely.
constexpr uint64_t kChecksPerDoubling = 16;
constexpr uint64_t kMaxObjectsPerCheck = 128;
// The hook's cost is only estimated, and is never taken for more than this share of the time.
constexpr double kMaxLostShare = 0.82;

// A deficit is made up over this many windows. An array that no window heard is no fault of the
// weights, so one interval's error counts for no more than some usual windows.
constexpr double kWindowsToMakeUp = 8;
constexpr double kMaxErrorInWindows = 8;
constexpr double kMaxCorrection = 0.5;

// A huge array cannot stand for more than its thread has ever allocated, or than this.
constexpr uint64_t kPlausibleBytes = 32 << 20;

}  // namespace

void WindowListener::enter(const Window& window, uint64_t now_ns,
                           std::optional<uint64_t> allocated_bytes) {
  // A stretch that was heard whole says nothing about the weights.
  if (std::exchange(window_, window).end_ns == Window::kNoEnd) {
    allocated_bytes_ += std::exchange(estimated_bytes_, 0);
    deficit_bytes_ = usual_bytes_ = 0;
  }
  is_open_ = now_ns < window.end_ns;
  if (!is_open_) return;
  const bool hears_all = window.end_ns == Window::kNoEnd;
  heard_ = checked_ = next_check_ = 0;
  thins_ = !hears_all;
  seen_.fill(0);
  entered_ns_ = now_ns;
  lost_before_ns_ = lost_ns_.get();
  const double correction = allocated_bytes ? correction_for(*allocated_bytes) : 1;
  if (!allocated_bytes) allocated_bytes_ += std::exchange(estimated_bytes_, 0);
  weight_ = hears_all ? 1 : std::max<uint32_t>(1, std::lround(window.weight * correction));
  max_bytes_ = std::max(kPlausibleBytes, allocated_bytes_);
}

// Each window's estimate is set against what was allocated up to its start.
double WindowListener::correction_for(uint64_t allocated_bytes) {
  const auto estimate = static_cast<double>(std::exchange(estimated_bytes_, 0));
  const auto truth = static_cast<double>(std::exchange(
      interval_bytes_, excess(allocated_bytes, std::exchange(allocated_bytes_, allocated_bytes))));
  const double most = kMaxErrorInWindows * usual_bytes_;
  usual_bytes_ =
      usual_bytes_ == 0 ? estimate : std::lerp(usual_bytes_, estimate, 1 / kWindowsToMakeUp);
  if (usual_bytes_ == 0) return 1;
  const double span_bytes = kWindowsToMakeUp * usual_bytes_;
  deficit_bytes_ = std::clamp(deficit_bytes_ + std::clamp(truth - estimate, -most, most),
                              -span_bytes, span_bytes);
  return 1 + std::clamp(deficit_bytes_ / span_bytes, -kMaxCorrection, kMaxCorrection);
}

void WindowListener::check(uint64_t now_ns) {
  lost_ns_.add((heard_ - std::exchange(checked_, heard_)) * kHearingNs);
  next_check_ = heard_ + std::clamp<uint64_t>(heard_ / kChecksPerDoubling, 1, kMaxObjectsPerCheck);
  if (window_.end_ns == Window::kNoEnd) return;
  const auto most_ns =
      static_cast<uint64_t>(kMaxLostShare * static_cast<double>(now_ns - entered_ns_));
  end_ns_.set(window_.end_ns + std::min(lost_ns_.get() - lost_before_ns_, most_ns));
  is_open_ = now_ns < end_ns_.get();
}

void WindowListener::forget_thread() {
  window_ = {0};
  estimated_bytes_ = allocated_bytes_ = interval_bytes_ = 0;
  deficit_bytes_ = usual_bytes_ = 0;
}

}  // namespace heapbuddy
