#pragma once

#include <atomic>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "profiler/native/hooks.h"
#include "profiler/native/loaded_objects.h"
#include "profiler/native/lookup_order.h"

namespace heapbuddy {

// Points the imports of every loaded object at the hooks. The module is loaded long after libc, and
// so cannot replace a symbol; it rewrites the pointers that the dynamic linker has filled in. The
// hooks call whatever those pointed to, so a preloaded allocator stays in charge. There is one in a
// process, and it is never destroyed.
class Interposer {
 public:
  // Hooks the module's own mappings, so that they are counted apart. Throws an Error.
  explicit Interposer(ResourceRecorder& recorder);

  // Hooks what has been loaded since the last call. It takes the dynamic linker's locks, so it is
  // not for a hook or a pause.
  void hook_new_objects();

  // Stands in for dlsym() with a library's handle. That is how P/Invoke finds libc's functions, and
  // it comes right after a library is loaded.
  static void* on_dlsym(void* handle, const char* name);

  bool has_failed() const { return has_failed_; }

 private:
  bool try_hooking_new_objects();
  void hook(const LoadedObject& object);
  bool leads_to(const void* function, const LoadedObject::Import& import,
                const LoadedObject& object) const;
  bool has_own_allocator(const LoadedObject& object) const;
  bool is_in_c_library(const void* function) const;
  bool is_wanted(const Hook& hook, const LoadedObject& object) const;

  static inline Interposer* installed_ = nullptr;

  ResourceRecorder& recorder_;
  AddressRange allocator_code_;
  // Before glibc 2.34 libpthread is a part of the C library. It maps the threads' stacks, and has
  // its own copies of functions such as open() and close().
  AddressRange libpthread_code_;
  std::vector<Hook> hooks_;
  const LookupOrder lookup_order_;
  std::atomic<bool> has_failed_{false};

  // These are used only within for_each_object().
  std::vector<LoadedObject> objects_;  // all that are loaded
  LoadCounts hooked_counts_;
  std::set<uintptr_t> hooked_bases_;
};

// The code of the object that holds a function; empty if there is none.
AddressRange code_around(const void* function);

}  // namespace heapbuddy
