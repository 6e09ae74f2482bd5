#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>

#include "profiler/accounting/thread_state.h"
#include "profiler/accounting/window_listener.h"
#include "profiler/support/health.h"

namespace heapbuddy {

// Opens and closes the windows of a run that is sampled by time, on a thread that Mono does not
// know. Between them no allocation callback is set, and Mono's allocator runs at full speed.
class WindowTimer {
 public:
  WindowTimer(Health& health, const ThreadStates& threads) : health_(health), threads_(threads) {}

  // The run begins inside a window. Throws an Error.
  void start(double time_share, std::function<void(bool is_on)> switch_callback);
  // Mono aborts if a callback is set while it frees its profilers. After this, none is.
  void stop();

  // For any thread. The end tells one window from the next.
  uint64_t end_ns() const { return end_ns_.load(std::memory_order_acquire); }
  double weight() const { return weight_.load(std::memory_order_relaxed); }

 private:
  void serve(double time_share);
  bool set(const Window& window, bool is_open);
  uint64_t await_threads(uint64_t end_ns) const;
  uint64_t lost_ns() const;

  Health& health_;
  const ThreadStates& threads_;
  std::mutex lock_;
  std::function<void(bool)> switch_callback_;  // empty once it has stopped
  std::atomic<uint64_t> end_ns_{Window::kNoEnd};
  std::atomic<double> weight_{1};
};

}  // namespace heapbuddy
