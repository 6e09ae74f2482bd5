#include "profiler/accounting/window_listener.h"

#include <cmath>
#include <utility>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

// The clock is read for each of a window's first objects, and then ever more rarely.
constexpr uint64_t kChecksPerDoubling = 16;
constexpr uint64_t kMaxObjectsPerCheck = 128;
constexpr uint64_t kMaxExtensionNs = 8'000'000;

// A deficit is made up over this many windows, and forgotten over that many.
constexpr double kWindowsToMakeUp = 4;
constexpr double kWindowsToForget = 256;
constexpr double kMaxCorrection = 2;

// A huge array cannot stand for more than its thread has ever allocated, or than this.
constexpr uint64_t kPlausibleBytes = 32 << 20;

}  // namespace

void WindowListener::enter(const Window& window, uint64_t now_ns,
                           std::optional<uint64_t> allocated_bytes) {
  window_ = window;
  is_open_ = now_ns < window.end_ns;
  if (!is_open_) return;
  const bool hears_all = window.end_ns == Window::kNoEnd;
  heard_ = checked_ = next_check_ = 0;
  thins_ = !hears_all;
  seen_.fill(0);
  lost_before_ns_ = lost_ns_.get();
  const double correction = allocated_bytes ? correction_for(*allocated_bytes) : 1;
  if (!allocated_bytes) allocated_bytes_ += std::exchange(estimated_bytes_, 0);
  if (hears_all) deficit_bytes_ = 0;
  weight_ = hears_all ? 1 : std::max<uint32_t>(1, std::lround(window.weight * correction));
  max_bytes_ = std::max(kPlausibleBytes, allocated_bytes_);
}

// Each window's estimate is set against what was allocated up to its start.
double WindowListener::correction_for(uint64_t allocated_bytes) {
  deficit_bytes_ -= static_cast<double>(std::exchange(estimated_bytes_, 0));
  deficit_bytes_ -= deficit_bytes_ / kWindowsToForget;
  const auto bytes = static_cast<double>(
      excess(allocated_bytes, std::exchange(allocated_bytes_, allocated_bytes)));
  usual_bytes_ = usual_bytes_ == 0 ? bytes : std::lerp(usual_bytes_, bytes, 1 / kWindowsToMakeUp);
  const double correction = 1 + deficit_bytes_ / (kWindowsToMakeUp * (usual_bytes_ + 1));
  deficit_bytes_ += bytes;
  return std::clamp(correction, 1 / kMaxCorrection, kMaxCorrection);
}

void WindowListener::check(uint64_t now_ns) {
  lost_ns_.add((heard_ - std::exchange(checked_, heard_)) * kHearingNs);
  next_check_ = heard_ + std::clamp<uint64_t>(heard_ / kChecksPerDoubling, 1, kMaxObjectsPerCheck);
  if (window_.end_ns == Window::kNoEnd) return;
  end_ns_.set(window_.end_ns + std::min(lost_ns_.get() - lost_before_ns_, kMaxExtensionNs));
  is_open_ = now_ns < end_ns_.get();
}

void WindowListener::forget_thread() {
  window_ = {0};
  estimated_bytes_ = allocated_bytes_ = 0;
  deficit_bytes_ = usual_bytes_ = 0;
}

}  // namespace heapbuddy
