#pragma once

#include <pthread.h>

#include <csignal>
#include <functional>
#include <thread>

namespace heapbuddy {

// Sets this thread's signal mask for its own lifetime.
class SignalMask {
 public:
  explicit SignalMask(const sigset_t& blocked) {
    pthread_sigmask(SIG_SETMASK, &blocked, &previous_);
  }
  SignalMask(const SignalMask&) = delete;
  SignalMask& operator=(const SignalMask&) = delete;
  ~SignalMask() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

// The size of stack for a thread of the module's. The default follows `ulimit -s`, and is far more
// than they need.
size_t own_thread_stack_bytes();

// Starts a thread that is never joined, and that none of the program's signals can land on. Throws
// an Error.
void start_background_thread(const char* name, std::function<void()> body);

}  // namespace heapbuddy
