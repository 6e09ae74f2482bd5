#pragma once

#include <mono/metadata/object.h>

// What Mono 6 exports without declaring it in an installed header.
#pragma GCC visibility push(default)
extern "C" {

void mono_trace_init();
void* mono_vtable_get_static_field_data(MonoVTable* vtable);

void* mono_thread_info_attach();
void mono_thread_info_detach();

void* mono_threads_enter_gc_unsafe_region(void** stack_marker);
void mono_threads_exit_gc_unsafe_region(void* cookie, void** stack_marker);
void* mono_threads_enter_gc_safe_region(void** stack_marker);
void mono_threads_exit_gc_safe_region(void* cookie, void** stack_marker);

// Null where the runtime lacks them.
[[gnu::weak]] extern mono_bool mono_use_interpreter;
[[gnu::weak]] extern int mono_internal_current_level;
[[gnu::weak]] extern unsigned mono_internal_current_mask;
[[gnu::weak]] void* GC_base(void* address);
[[gnu::weak]] int GC_is_marked(const void* object);
[[gnu::weak]] int GC_get_suspend_signal();
[[gnu::weak]] int GC_get_thr_restart_signal();
[[gnu::weak]] void GC_set_on_collection_event(void (*handler)(int event));
[[gnu::weak]] void (*GC_get_on_collection_event())(int event);
[[gnu::weak]] extern void (*GC_notify_event)(int event);
[[gnu::weak]] extern unsigned long GC_gc_no;
[[gnu::weak]] extern int GC_is_full_gc;
}
#pragma GCC visibility pop

namespace heapbuddy {

inline bool is_interpreting() { return &mono_use_interpreter != nullptr && mono_use_interpreter; }

// While one lives, a collection does not wait for this thread, so the thread may block on a lock
// whose holder collects. It must be attached to Mono, and must not touch managed objects.
class GcSafeRegion {
 public:
  GcSafeRegion() = default;
  GcSafeRegion(const GcSafeRegion&) = delete;
  GcSafeRegion& operator=(const GcSafeRegion&) = delete;
  ~GcSafeRegion() {
    mono_threads_exit_gc_safe_region(safe_cookie_, &marker_);
    mono_threads_exit_gc_unsafe_region(unsafe_cookie_, &marker_);
  }

 private:
  void* marker_ = nullptr;
  // Entering the safe state twice is fatal, and entering the unsafe state twice is not.
  void* unsafe_cookie_ = mono_threads_enter_gc_unsafe_region(&marker_);
  void* safe_cookie_ = mono_threads_enter_gc_safe_region(&marker_);
};

}  // namespace heapbuddy
