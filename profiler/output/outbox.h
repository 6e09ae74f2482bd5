#pragma once

#include <semaphore.h>

#include <chrono>
#include <mutex>
#include <string>

#include "libheapbuddy/log/records.h"
#include "libheapbuddy/log/writer.h"
#include "profiler/support/clock.h"

namespace heapbuddy {

// How other threads reach the writer thread. Only wake() may be called in a pause.
class Outbox {
 public:
  explicit Outbox(const RunClock& clock) : clock_(clock) { sem_init(&wakes_, 0, 0); }

  // The record reaches the log after every collection that has ended by now. While the disk is
  // stalled and the outbox full, it is dropped.
  template <class Record>
  void post(const Record& record) {
    const std::lock_guard locked(lock_);
    if (records_.size() < kMostBytes) write_record(records_, record);
    wake();
  }

  // Says it on standard error, and in the log for every report to repeat.
  void warn(const std::string& text);

  void wake() { sem_post(&wakes_); }

  // For the writer thread.
  void await_wake(uint64_t deadline_ns);
  void swap_records(ByteBuffer& empty);

 private:
  static constexpr size_t kMostBytes = size_t{1} << 20;

  const RunClock& clock_;
  sem_t wakes_{};
  std::mutex lock_;
  ByteBuffer records_;
};

}  // namespace heapbuddy
