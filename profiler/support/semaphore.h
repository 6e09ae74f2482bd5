#pragma once

#include <semaphore.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>

#include "profiler/support/clock.h"

namespace heapbuddy {

// Wakes a waiting thread. Unlike std::counting_semaphore, safe in a pause and in a signal handler.
class Semaphore {
 public:
  // One for processes must lie in memory that they share.
  enum class Scope { kThreads, kProcesses };

  Semaphore() : Semaphore(Scope::kThreads) {}
  explicit Semaphore(Scope scope) { sem_init(&count_, scope == Scope::kProcesses ? 1 : 0, 0); }
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;

  void post() { sem_post(&count_); }

  // Takes every post so far. False if none came by then, on the clock of monotonic_ns().
  bool wait_until(uint64_t deadline_ns) {
    constexpr uint64_t kSecond = 1'000'000'000;
    const timespec deadline{static_cast<time_t>(deadline_ns / kSecond),
                            static_cast<long>(deadline_ns % kSecond)};
    if (TEMP_FAILURE_RETRY(sem_clockwait(&count_, CLOCK_MONOTONIC, &deadline)) != 0) return false;
    while (sem_trywait(&count_) == 0) {
    }
    return true;
  }

  bool wait_for(std::chrono::nanoseconds time) { return wait_until(monotonic_ns() + time.count()); }

 private:
  sem_t count_{};
};

}  // namespace heapbuddy
