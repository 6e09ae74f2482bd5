#pragma once

#include <array>
#include <atomic>
#include <cstring>
#include <exception>

namespace heapbuddy {

// Whether the module is still recording. Any thread may stop it, at any time, even in a pause;
// the writer thread then warns, once, and ends the log.
class Health {
 public:
  bool is_recording() const { return stop_cause() == nullptr; }
  const char* stop_cause() const { return stop_cause_.load(std::memory_order_acquire); }

  // `cause` is a string literal. The first one stands.
  void stop(const char* cause) {
    const char* none = nullptr;
    stop_cause_.compare_exchange_strong(none, cause);
  }

  void stop_for_memory() { stop("there is no memory left for the profiler's tables"); }

  // Runs a callback's body. No exception may cross into Mono.
  template <class Work>
  [[gnu::always_inline]] void guard(const Work& work) noexcept {
    try {
      work();
    } catch (...) {
      stop_for_current_exception();
    }
  }

  template <class Work>
  void if_recording(const Work& work) noexcept {
    if (is_recording()) guard(work);
  }

 private:
  [[gnu::cold]] void stop_for_current_exception() noexcept;

  std::atomic<const char*> stop_cause_{nullptr};
  std::atomic<bool> has_message_{false};
  std::array<char, 1024> message_{};  // of the first exception, which does not outlive its handler
};

}  // namespace heapbuddy
