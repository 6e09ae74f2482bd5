#pragma once

#include <pthread.h>

#include <csignal>
#include <thread>
#include <utility>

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

// Starts a thread that is never joined, and that none of the program's signals can land on.
template <class Body>
void start_background_thread(const char* name, Body body) {
  sigset_t all;
  sigfillset(&all);
  const SignalMask inherited(all);
  std::thread([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    body();
  }).detach();
}

}  // namespace heapbuddy
