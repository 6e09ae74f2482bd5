#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <climits>

#include "profiler/support/clock.h"

namespace heapbuddy {

// Wakes a waiting thread. Unlike std::counting_semaphore, safe in a pause and in a signal handler.
// Before glibc 2.30 a sem_t can wait only by the wall clock, which may be set back.
class Semaphore {
 public:
  // One for processes must lie in memory that they share.
  enum class Scope { kThreads, kProcesses };

  Semaphore() : Semaphore(Scope::kThreads) {}
  explicit Semaphore(Scope scope) : flags_(scope == Scope::kThreads ? FUTEX_PRIVATE_FLAG : 0) {}
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;

  void post() {
    const int wake = FUTEX_WAKE | flags_;
    if (state_.exchange(kPosted) == kAwaited) syscall(SYS_futex, &state_, wake, INT_MAX);
  }

  // Takes every post so far. False if none came by then, on the clock of monotonic_ns().
  bool wait_until(uint64_t deadline_ns) {
    constexpr uint64_t kSecond = 1'000'000'000;
    const timespec deadline{static_cast<time_t>(deadline_ns / kSecond),
                            static_cast<long>(deadline_ns % kSecond)};
    for (bool is_late = false;;) {
      if (replace(kPosted, kIdle)) return true;
      if (is_late) return false;
      replace(kIdle, kAwaited);
      is_late = syscall(SYS_futex, &state_, FUTEX_WAIT_BITSET | flags_, kAwaited, &deadline,
                        nullptr, FUTEX_BITSET_MATCH_ANY) != 0 &&
                errno != EAGAIN && errno != EINTR;
    }
  }

  bool wait_for(std::chrono::nanoseconds time) { return wait_until(monotonic_ns() + time.count()); }

 private:
  enum State : uint32_t { kIdle, kAwaited, kPosted };

  bool replace(State from, State to) { return state_.compare_exchange_strong(from, to); }

  std::atomic<State> state_{kIdle};
  const int flags_;
};

}  // namespace heapbuddy
