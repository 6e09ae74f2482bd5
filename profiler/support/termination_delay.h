#pragma once

#include <atomic>
#include <chrono>

#include "profiler/support/semaphore.h"

namespace heapbuddy {

// Lets another thread do some last work before a signal ends the process. That work has to stop the
// world, which a thread that was interrupted in managed code would prevent. So if the work makes no
// progress, the handler returns, and the signal is sent again when the work ends or time is up.
class TerminationDelay {
 public:
  // In a handler. Only the first of any thread gets true, and starts the time.
  bool begin(std::chrono::nanoseconds max_time);
  // In that handler. It wakes `worker`. True if the process is to end now.
  bool wait(int signal, Semaphore& worker);

  // After begin(): whether the work may still go on.
  bool is_in_time() const { return monotonic_ns() < deadline_ns_; }

  // For the worker. The second is safe in a pause.
  bool is_waiting() const { return signal_ != 0; }
  void note_progress() { has_progress_ = true; }
  void end();

  // For a thread that exits: it must not get ahead of the signal.
  void hold_exit() const;

 private:
  std::atomic<int> signal_{0};
  std::atomic<uint64_t> deadline_ns_{0};  // 0 until it begins
  std::atomic<bool> has_progress_{false};
  std::atomic<bool> has_one_side_left_{false};
  std::chrono::nanoseconds max_time_{};
  Semaphore ended_;
};

}  // namespace heapbuddy
