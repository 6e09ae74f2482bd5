#include "profiler/trace/trace.h"

#include <algorithm>
#include <chrono>
#include <exception>

#include "profiler/support/background_thread.h"
#include "profiler/trace/memory_headroom.h"

namespace heapbuddy {
namespace {

// In a tangled heap each object may have a path of its own, up to the limit on those.
uint64_t tracing_bytes_of(uint64_t objects) {
  return (1 << 20) + 12 * objects + std::min<uint64_t>(100 * objects, 32 << 20);
}

}  // namespace

// A child that has this long is far past any machine's load, or any disk's speed.
TraceChild::Needs Trace::needs_of(uint64_t objects) const {
  constexpr uint64_t kMinDurationUs = 30'000'000;
  const uint64_t duration_us = kMinDurationUs + objects * kNsPerObject / 10;
  return {tracing_bytes_of(objects), plan_.max_result_bytes,
          plan_.descriptor >= 0 ? 20 * duration_us : duration_us, plan_.descriptor};
}

bool Trace::has_room_for(uint64_t objects) {
  return memory_headroom().value_or(UINT64_MAX) >= 2 * tracing_bytes_of(objects);
}

bool Trace::fits_in_place(uint64_t objects) {
  const uint64_t max_objects = std::max(plan_.in_place_objects, plan_.fallback_objects);
  if (objects > max_objects) return false;
  if (max_objects == UINT64_MAX) return true;
  if (has_room_for(objects)) return true;
  fault_ = TraceFault::kShortOfMemory;
  return false;
}

TraceFault Trace::finish(const std::atomic<bool>& is_cancelled) {
  if (is_off_pause_) fault_ = child_->wait(is_cancelled, result_);
  child_.reset();
  return fault_;
}

void Trace::start_watcher() {
  if (plan_.in_place_bytes == UINT64_MAX) return;
  try {
    start_background_thread("heap-buddy wait", [this] {
      while (!begun_.wait_for(std::chrono::hours(1))) {
      }
      finish(std::atomic(false));
      watched_.post();
    });
    has_watcher_ = true;
  } catch (const std::exception&) {
    plan_.in_place_objects = plan_.in_place_bytes = UINT64_MAX;
  }
}

TraceFault Trace::await_watcher() {
  if (!has_begun_) begun_.post();
  while (has_watcher_ && !watched_.wait_for(std::chrono::hours(1))) {
  }
  return fault_;
}

}  // namespace heapbuddy
