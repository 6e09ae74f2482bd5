#include "profiler/control/control_thread.h"

#include <poll.h>

#include <algorithm>
#include <thread>

#include "profiler/support/background_thread.h"

namespace heapbuddy {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kPauseAfterFault{100};

Clock::time_point next_due(const ControlThread::Task& task) {
  return task.period.count() == 0 ? Clock::time_point::max() : Clock::now() + task.period;
}

}  // namespace

void ControlThread::start() {
  if (tasks_.empty()) return;
  pthread_sigmask(SIG_SETMASK, nullptr, &program_signal_mask_);
  start_background_thread("heap-buddy ctl", [this] { health_.guard([&] { serve(); }); });
}

void ControlThread::serve() {
  sigset_t blocked;
  sigfillset(&blocked);
  runtime_.allow_lasting_signals(blocked);
  const SignalMask between_tasks(blocked);
  std::vector<pollfd> watched;
  std::vector<Clock::time_point> due;
  for (const Task& task : tasks_) {
    watched.push_back({task.descriptor, POLLIN, 0});
    due.push_back(next_due(task));
  }
  while (true) {
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(
        *std::min_element(due.begin(), due.end()) - Clock::now());
    const auto milliseconds = static_cast<int>(std::clamp<int64_t>(wait.count(), 0, INT32_MAX));
    if (poll(watched.data(), watched.size(), milliseconds) < 0) {
      // A limit on open files below the number of tasks is the only other cause.
      if (errno != EINTR) std::this_thread::sleep_for(std::min(wait, kPauseAfterFault));
      for (pollfd& one : watched) one.revents = 0;
    }
    for (size_t index = 0; index < tasks_.size(); ++index) {
      // The program has closed a descriptor that was not its own.
      if ((watched[index].revents & POLLNVAL) != 0) watched[index].fd = -1;
      if ((watched[index].revents & POLLIN) == 0 && Clock::now() < due[index]) continue;
      tasks_[index].run();
      due[index] = next_due(tasks_[index]);
    }
  }
}

bool ControlThread::with_runtime(const std::function<void()>& work) {
  const std::lock_guard locked(runtime_lock_);
  if (!is_runtime_open_ || !health_.is_recording()) return false;
  // Mono suspends the threads that it knows with signals.
  const SignalMask like_any_thread(program_signal_mask_);
  return runtime_.run_attached(work);
}

void ControlThread::on_shutdown() {
  const std::lock_guard locked(runtime_lock_);
  is_runtime_open_ = false;
}

}  // namespace heapbuddy
