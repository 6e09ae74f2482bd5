#pragma once

#include <atomic>
#include <cstdint>

#include "profiler/mono/api.h"
#include "profiler/output/log_queue.h"
#include "profiler/stacks/hook_frame.h"
#include "profiler/stacks/unwinder.h"
#include "profiler/support/health.h"

namespace heapbuddy {

// Keeps a stack overflow catchable. Mono throws a StackOverflowException only if managed code is
// the first to touch the guard pages, and with any allocation callback, even an empty one, native
// code is always deeper. So a thread that nears its guard takes the callback away, for all threads,
// until the next exception or collection. There is one in a process.
class StackEnd {
 public:
  // Until this is called, no stack is near its end.
  void watch(MonoProfilerGCAllocationCallback callback, Health& health, LogQueue& log_queue);

  // Sets or clears the callback. While a thread is near its end, that takes effect only afterwards.
  void switch_callback(bool is_on);

  // Called by the allocation callback, which must return at once if this is true. A frame within
  // the guard is not near the end: Mono has lifted the guard, to handle an overflow.
  [[gnu::always_inline]] bool steps_aside(HookFrame frame, const Unwinder& bounds) {
    const uintptr_t height = reinterpret_cast<uintptr_t>(frame.pointer()) - bounds.stack_lowest();
    if (height - guard_top_ >= margin_) [[likely]] {
      return false;
    }
    return suspend_callback(height, bounds.stack_end() - bounds.stack_lowest());
  }

 private:
  [[gnu::cold]] bool suspend_callback(uintptr_t height, uintptr_t stack_bytes);
  void resume_callback();

  static inline StackEnd* watching_ = nullptr;

  uintptr_t guard_top_ = 0;  // above a stack's lowest address
  uintptr_t margin_ = 0;
  MonoProfilerGCAllocationCallback callback_ = nullptr;
  Health* health_ = nullptr;
  LogQueue* log_queue_ = nullptr;
  std::atomic<bool> is_on_{false};
  std::atomic<bool> is_suspended_{false};
  std::atomic<bool> has_warned_{false};
};

}  // namespace heapbuddy
