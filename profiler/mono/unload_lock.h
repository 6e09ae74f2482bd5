#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>

#include "profiler/mono/api.h"

namespace heapbuddy {

// Classes are described after a dump's pause, and unloading an AppDomain frees them, so the two
// take turns. Each side may block here, and so must not keep a collection waiting meanwhile.
class UnloadLock {
 public:
  static constexpr std::chrono::seconds kTimeout{5};
  static constexpr const char* kTimeoutCause = "an AppDomain is still being unloaded";

  // `on_unloaded` runs before any later dump.
  void start(std::function<void(MonoDomain*)> on_unloaded);

  // For Mono's two events. They do nothing before start().
  void begin_unload(MonoDomain* domain);
  void end_unload(MonoDomain* domain);

  // Returns what `work` does. Throws an Error if an unload in progress does not end in time: at
  // exit its thread may be suspended.
  bool hold_off(const std::function<bool()>& work);

 private:
  bool ignores(MonoDomain* domain) const;

  uint64_t pid_ = 0;
  std::function<void(MonoDomain*)> on_unloaded_;
  std::mutex lock_;
  std::condition_variable changed_;
  bool is_locked_ = false;
  int waiting_unloads_ = 0;
  int unloads_ = 0;
};

}  // namespace heapbuddy
