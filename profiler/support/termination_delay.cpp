#include "profiler/support/termination_delay.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <thread>

namespace heapbuddy {
namespace {

constexpr std::chrono::milliseconds kPatience{50};

// The C library's timer_create() may call malloc.
bool send_later(int signal, std::chrono::nanoseconds delay) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = signal;
  int timer = 0;
  const itimerspec time{{}, {std::chrono::ceil<std::chrono::seconds>(delay).count(), 0}};
  return syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0 &&
         syscall(SYS_timer_settime, timer, 0, &time, nullptr) == 0;
}

}  // namespace

bool TerminationDelay::begin(std::chrono::nanoseconds max_time) {
  uint64_t none = 0;
  if (!deadline_ns_.compare_exchange_strong(none, monotonic_ns() + max_time.count())) return false;
  max_time_ = max_time;
  return true;
}

bool TerminationDelay::wait(int signal, Semaphore& worker) {
  if (!send_later(signal, max_time_)) return true;
  signal_ = signal;
  worker.post();
  if (ended_.wait_for(kPatience)) return true;
  if (!has_progress_) return has_one_side_left_.exchange(true);
  ended_.wait_for(max_time_);
  return true;
}

void TerminationDelay::end() {
  deadline_ns_ = monotonic_ns();
  has_one_side_left_.exchange(true) ? static_cast<void>(kill(getpid(), signal_)) : ended_.post();
}

void TerminationDelay::hold_exit() const {
  if (is_waiting()) std::this_thread::sleep_for(2 * max_time_);
}

}  // namespace heapbuddy
