#pragma once

#include <atomic>
#include <functional>
#include <string_view>
#include <utility>

#include "profiler/support/health.h"

namespace heapbuddy {

// Takes over Mono's log, to read the collector's lines, and prints exactly what the user's own
// MONO_LOG_LEVEL and MONO_LOG_MASK would have.
class RuntimeLog {
 public:
  explicit RuntimeLog(Health& health) : health_(health) {}

  // Before install(). It gets each line on the thread that logs it.
  void set_listener(std::function<void(std::string_view)> listener) {
    listener_ = std::move(listener);
  }

  // Mono has one handler and no way to chain it. So this does nothing where a host program may have
  // its own, or the log has a destination or header to imitate. `loads_symbols` says that the
  // symbol loader runs only for us, so its remarks are not the user's.
  void install(bool loads_symbols);

  // Turns the collector's lines on, or back to the user's settings. Safe in a pause.
  void set_collector_lines(bool are_wanted) const;

 private:
  static void on_message(const char* domain, const char* level, const char* message, int fatal,
                         void* self);
  bool is_for_user(std::string_view level, std::string_view message) const;

  Health& health_;
  std::function<void(std::string_view)> listener_;
  std::atomic<bool> is_installed_{false};
  bool loads_symbols_ = false;
  int user_level_ = 0;
  unsigned user_mask_ = 0;
  unsigned gc_mask_ = 0;
};

}  // namespace heapbuddy
