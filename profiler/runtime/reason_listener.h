#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <string>
#include <string_view>

#include "libheapbuddy/log/records.h"
#include "profiler/output/outbox.h"
#include "profiler/support/health.h"

namespace heapbuddy {

// SGen tells why it collected only in its log, just after the pause. This raises the log's level
// from the start of a pause until those lines have come, and prints exactly what the user's own
// MONO_LOG_LEVEL and MONO_LOG_MASK would have.
//
// All but the handler's printing runs on the thread that holds the collector's lock.
class ReasonListener {
 public:
  ReasonListener(Health& health, Outbox& outbox) : health_(health), outbox_(outbox) {}

  // Mono has one handler and no way to chain it. So this does nothing, and reasons stay unknown,
  // where a host program may have its own, or the log has a destination or header to imitate.
  // `loads_symbols` says that the symbol loader runs only for us, so its remarks are not the
  // user's.
  void install(bool loads_symbols);

  void on_pause_started();
  // `own_reason` is set when the profiler knows better than Mono's "user request".
  void on_collected(const Collection& collection, const char* own_reason);
  void on_concurrent_start() { ++lines_due_; }
  void on_pause_ended();

 private:
  struct Unexplained {
    uint64_t number;
    CollectionKind kind;
    const char* own_reason;
  };

  static void on_message(const char* domain, const char* level, const char* message, int fatal,
                         void* self);
  bool is_for_user(std::string_view level, std::string_view message) const;
  void read_line(std::string_view line);
  void restore_user_settings() const;

  Health& health_;
  Outbox& outbox_;
  std::atomic<bool> hears_reasons_{false};
  bool loads_symbols_ = false;
  int user_level_ = 0;
  unsigned user_mask_ = 0;
  unsigned gc_mask_ = 0;

  std::array<Unexplained, 4> unexplained_{};  // a pause holds two collections at most
  size_t collections_ = 0;
  size_t explained_ = 0;
  size_t lines_due_ = 0;
  std::string concurrent_reason_;
};

}  // namespace heapbuddy
