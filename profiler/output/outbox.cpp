#include "profiler/output/outbox.h"

#include "profiler/support/health.h"

namespace heapbuddy {

void Outbox::warn(const std::string& text) {
  say(text);
  post(Notice{clock_.now_us(), text});
}

void Outbox::await_wake(uint64_t deadline_ns) {
  constexpr uint64_t kSecond = 1'000'000'000;
  const timespec deadline{static_cast<time_t>(deadline_ns / kSecond),
                          static_cast<long>(deadline_ns % kSecond)};
  sem_clockwait(&wakes_, CLOCK_MONOTONIC, &deadline);
  while (sem_trywait(&wakes_) == 0) {
  }
}

void Outbox::swap_records(ByteBuffer& empty) {
  const std::lock_guard locked(lock_);
  records_.swap(empty);
}

}  // namespace heapbuddy
