#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

namespace heapbuddy {

inline uint64_t monotonic_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// By a clock of the thread's or the process's processor time.
inline uint64_t processor_ns(clockid_t clock) {
  timespec used{};
  clock_gettime(clock, &used);
  return used.tv_sec * uint64_t{1'000'000'000} + used.tv_nsec;
}

// The time in a log's records, which counts from the start of the run.
class RunClock {
 public:
  RunClock() = default;
  // For a run that has been going for that long.
  explicit RunClock(std::chrono::microseconds age) {
    start_ns_ -= std::chrono::nanoseconds(age).count();
    start_unix_us_ -= age.count();
  }

  uint64_t start_unix_us() const { return start_unix_us_; }
  uint64_t us_at(uint64_t monotonic) const { return (monotonic - start_ns_) / 1000; }
  uint64_t now_us() const { return us_at(monotonic_ns()); }

 private:
  uint64_t start_ns_ = monotonic_ns();
  uint64_t start_unix_us_ = std::chrono::duration_cast<std::chrono::microseconds>(
                                std::chrono::system_clock::now().time_since_epoch())
                                .count();
};

}  // namespace heapbuddy
