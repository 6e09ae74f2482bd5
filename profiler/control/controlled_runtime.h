#pragma once

#include <csignal>
#include <functional>

namespace heapbuddy {

// What the control thread asks of the runtime.
class ControlledRuntime {
 public:
  virtual ~ControlledRuntime() = default;

  // Removes from `blocked` the signals that a thread must go on taking after it has detached.
  virtual void allow_lasting_signals(sigset_t& /*blocked*/) const {}

  // Runs `work` on a thread that is attached meanwhile. False if the runtime admits none any more.
  virtual bool run_attached(const std::function<void()>& work) = 0;

  // On an attached thread. `reason` is a literal.
  virtual void collect(const char* reason) = 0;
};

}  // namespace heapbuddy
