#pragma once

#include <chrono>
#include <csignal>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "profiler/control/controlled_runtime.h"
#include "profiler/support/health.h"

namespace heapbuddy {

// Does what the profiler starts by itself, such as forced collections and heap dumps, so that they
// work in an idle program and with a blocked finalizer thread. Mono knows the thread only for the
// length of with_runtime(), and never as a managed thread, so it allocates nothing and does not
// delay shutdown.
class ControlThread {
 public:
  struct Task {
    std::function<void()> run;
    // From the end of one run to the start of the next, so a slow task cannot starve the program.
    std::chrono::nanoseconds period{};  // zero for none
    int descriptor = -1;                // run when this is readable, too
  };

  ControlThread(Health& health, ControlledRuntime& runtime) : health_(health), runtime_(runtime) {}

  // All tasks are added before start().
  void add(Task task) { tasks_.push_back(std::move(task)); }
  void start();

  // For tasks: runs `work` attached to Mono, unless Mono is shutting down or recording has
  // stopped. A collection may wait for it, so it blocks only inside a GcSafeRegion.
  bool with_runtime(const std::function<void()>& work);

  // Forces a major collection through with_runtime(). `reason` is a literal.
  bool collect(const char* reason) {
    return with_runtime([&] { runtime_.collect(reason); });
  }

  // Waits for any with_runtime() in progress, and refuses all later ones.
  void on_shutdown();

 private:
  void serve();

  Health& health_;
  ControlledRuntime& runtime_;
  std::vector<Task> tasks_;
  sigset_t program_signal_mask_{};
  std::mutex runtime_lock_;
  bool is_runtime_open_ = true;
};

}  // namespace heapbuddy
