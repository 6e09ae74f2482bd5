#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "libheapbuddy/format/dump_records.h"
#include "profiler/mono/api.h"

namespace heapbuddy {

struct RegisteredRange {
  RootRange range;                // without its class
  MonoVTable* statics = nullptr;  // whose they are
};

// What Mono has said that its roots are. A suspended thread may be changing the tables, so a pause
// either notes their version, and they are read afterwards as they were then, or takes the lock
// before it stops the world. Nothing here calls into Mono under the lock.
class RootRegistry {
 public:
  using Lock = std::unique_lock<std::mutex>;

  void on_registered(uintptr_t start, uintptr_t bytes, MonoGCRootSource source, const void* key,
                     const char* name);
  void on_unregistered(uintptr_t start);
  void on_thread_named(uintptr_t thread, const char* name);
  void on_domain_unloaded(MonoDomain* domain);

  uint64_t version() const { return version_; }

  Lock lock() { return Lock(lock_); }
  template <class Visit>
  void for_each(const Lock& /*locked*/, const Visit& visit) const {
    for (const auto& [start, entry] : entries_) visit(entry.range);
  }

  // While history is kept, ranges_at() can answer for any version since it began.
  void keep_history(bool keep);
  std::vector<RegisteredRange> ranges_at(uint64_t version);

 private:
  struct Entry : RegisteredRange {
    MonoDomain* domain = nullptr;
    uintptr_t thread = 0;
    std::shared_ptr<std::string> thread_name;  // outlives the thread, whose id may be used again
    uint64_t since = 0;
    uint64_t until = UINT64_MAX;
  };
  using Entries = std::map<uintptr_t, Entry>;

  // These need the lock.
  Entries::iterator retire(Entries::iterator entry);
  std::shared_ptr<std::string> name_of_thread(uintptr_t thread);

  std::atomic<uint64_t> version_{0};
  std::mutex lock_;
  Entries entries_;
  std::vector<Entry> retired_;
  bool keeps_history_ = false;
  std::map<uintptr_t, std::shared_ptr<std::string>> thread_names_;
};

}  // namespace heapbuddy
