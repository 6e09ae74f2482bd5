#include "profiler/mono/api_loader.h"

#include <dlfcn.h>

#include "profiler/mono/api.h"

namespace heapbuddy {
namespace {

template <class Pointer>
bool find(Pointer& entry, const char* name) {
  entry = reinterpret_cast<Pointer>(dlsym(RTLD_DEFAULT, name));
  return entry != nullptr;
}

}  // namespace

constinit MonoApi mono{};

const char* load_mono_api() {
  static bool is_loaded = false;
  if (is_loaded) return nullptr;
#define HEAP_BUDDY_FIND(name) \
  if (!find(mono.name, "mono_" #name)) return "mono_" #name;
  HEAP_BUDDY_REQUIRED_FUNCTIONS(HEAP_BUDDY_FIND)
#undef HEAP_BUDDY_FIND

  find(mono.use_interpreter, "mono_use_interpreter");
  find(mono.internal_current_level, "mono_internal_current_level");
  find(mono.internal_current_mask, "mono_internal_current_mask");
  find(mono.GC_base, "GC_base");
  find(mono.GC_is_marked, "GC_is_marked");
  find(mono.GC_get_suspend_signal, "GC_get_suspend_signal");
  find(mono.GC_get_thr_restart_signal, "GC_get_thr_restart_signal");
  find(mono.GC_set_on_collection_event, "GC_set_on_collection_event");
  find(mono.GC_get_on_collection_event, "GC_get_on_collection_event");
  find(mono.GC_notify_event, "GC_notify_event");
  find(mono.GC_gc_no, "GC_gc_no");
  find(mono.GC_is_full_gc, "GC_is_full_gc");
  // A failed lookup leaves a message, which the program's own next dlerror() must not get.
  dlerror();
  is_loaded = true;
  return nullptr;
}

}  // namespace heapbuddy
