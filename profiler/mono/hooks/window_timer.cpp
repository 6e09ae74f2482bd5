#include "profiler/mono/hooks/window_timer.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "profiler/accounting/window_schedule.h"
#include "profiler/support/background_thread.h"
#include "profiler/support/clock.h"

namespace heapbuddy {
namespace {

void sleep_until(uint64_t time_ns) {
  std::this_thread::sleep_for(std::chrono::nanoseconds(excess(time_ns, monotonic_ns())));
}

}  // namespace

void WindowTimer::start(double time_share, std::function<void(bool)> switch_callback) {
  switch_callback_ = std::move(switch_callback);
  start_background_thread("heap-buddy win",
                          [this, time_share] { health_.guard([&] { serve(time_share); }); });
}

void WindowTimer::stop() {
  const std::lock_guard locked(lock_);
  switch_callback_ = nullptr;
}

void WindowTimer::serve(double time_share) {
  WindowSchedule schedule(time_share, monotonic_ns());
  uint64_t closed_ns = 0;
  uint64_t lost_before_ns = 0;
  while (health_.is_recording()) {
    const auto [planned_gap_ns, length_ns] = schedule.next();
    Window window;
    uint64_t gap_ns = 0;
    if (planned_gap_ns != 0) {
      if (!set({0}, false)) return;
      sleep_until(closed_ns + planned_gap_ns);
      const uint64_t start_ns = monotonic_ns();
      // A busy machine wakes this thread late, but a process that was stopped did no work.
      gap_ns = std::min(start_ns - closed_ns, 3 * planned_gap_ns);
      window = {start_ns + length_ns, 1 + share_of(gap_ns, length_ns)};
    }
    if (!set(window, true)) return;
    sleep_until(monotonic_ns() + length_ns);
    closed_ns = gap_ns != 0 ? await_threads(window.end_ns) : monotonic_ns();
    const uint64_t lost = lost_ns();
    schedule.note(gap_ns, length_ns, lost - std::exchange(lost_before_ns, lost));
  }
  set({0}, false);
}

// False once it has stopped.
bool WindowTimer::set(const Window& window, bool is_open) {
  const std::lock_guard locked(lock_);
  if (!switch_callback_) return false;
  weight_.store(window.weight, std::memory_order_relaxed);
  end_ns_.store(window.end_ns, std::memory_order_release);
  switch_callback_(is_open);
  return true;
}

// Returns when the last thread's window ended. That moves on for as long as the thread is heard, so
// each wait is for twice what is left.
uint64_t WindowTimer::await_threads(uint64_t end_ns) const {
  while (true) {
    threads_.for_each(
        [&](const ThreadState& thread) { end_ns = std::max(end_ns, thread.listener.end_ns()); });
    const uint64_t now_ns = monotonic_ns();
    if (end_ns <= now_ns) return end_ns;
    sleep_until(end_ns + (end_ns - now_ns));
  }
}

uint64_t WindowTimer::lost_ns() const {
  uint64_t sum = 0;
  threads_.for_each([&](const ThreadState& thread) { sum += thread.listener.lost_ns(); });
  return sum;
}

}  // namespace heapbuddy
