#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "libheapbuddy/format/dump_records.h"
#include "profiler/mono/api.h"

namespace heapbuddy {

struct RegisteredRange {
  uintptr_t start = 0;
  uintptr_t bytes = 0;
  RootKind kind = RootKind::kRuntime;
  // Of the thread or of the runtime's table, if any. A thread's outlives it, as its id may be used
  // again.
  std::shared_ptr<std::string> name;
  MonoVTable* statics = nullptr;  // whose they are
  MonoDomain* domain = nullptr;
  uintptr_t thread = 0;               // whose stack it is
  const void* thread_info = nullptr;  // Mono's record of that thread, if the collector needs it

  std::string_view text() const { return name ? std::string_view(*name) : ""; }
};

// What Mono has said that its roots are. Nothing here calls into Mono under the lock.
class RootRegistry {
 public:
  using Ranges = std::map<uintptr_t, RegisteredRange>;

  // The ranges, unless a stopped thread is changing them. Safe in a pause.
  class Locked {
   public:
    explicit Locked(RootRegistry& registry)
        : lock_(registry.lock_, std::try_to_lock), ranges_(registry.ranges_) {}

    explicit operator bool() const { return lock_.owns_lock(); }
    const Ranges& all() const { return ranges_; }
    // Null if there is none.
    const RegisteredRange* around(uintptr_t slot) const;

   private:
    std::unique_lock<std::mutex> lock_;
    const Ranges& ranges_;
  };

  void on_registered(uintptr_t start, uintptr_t bytes, MonoGCRootSource source, const void* key,
                     const char* name, const void* thread_info = nullptr);
  void on_unregistered(uintptr_t start);
  void on_thread_named(uintptr_t thread, const char* name);
  void on_domain_unloaded(MonoDomain* domain);

 private:
  // It needs the lock.
  std::shared_ptr<std::string> name_of_thread(uintptr_t thread);

  std::mutex lock_;
  Ranges ranges_;
  std::map<uintptr_t, std::shared_ptr<std::string>> thread_names_;
};

}  // namespace heapbuddy
