#pragma once

#include <mono/jit/jit.h>
#include <mono/metadata/appdomain.h>
#include <mono/metadata/assembly.h>
#include <mono/metadata/attrdefs.h>
#include <mono/metadata/class.h>
#include <mono/metadata/debug-helpers.h>
#include <mono/metadata/image.h>
#include <mono/metadata/loader.h>
#include <mono/metadata/metadata.h>
#include <mono/metadata/mono-debug.h>
#include <mono/metadata/mono-gc.h>
#include <mono/metadata/object.h>
#include <mono/metadata/profiler.h>
#include <mono/metadata/threads.h>
#include <mono/utils/mono-counters.h>
#include <mono/utils/mono-logger.h>

#include <type_traits>

#include "libheapbuddy/process/mono_functions.h"

// The only file that includes Mono's headers, and it takes only types from them. Every call goes
// through the table `mono`, so the module has no symbol for the dynamic linker to find in Mono.

// What Mono 6 exports without declaring it in an installed header.
extern "C" {
void mono_trace_init();
void* mono_vtable_get_static_field_data(MonoVTable* vtable);
void* mono_thread_info_attach();
void mono_thread_info_detach();
void* mono_threads_enter_gc_unsafe_region(void** stack_marker);
void mono_threads_exit_gc_unsafe_region(void* cookie, void** stack_marker);
void* mono_threads_enter_gc_safe_region(void** stack_marker);
void mono_threads_exit_gc_safe_region(void* cookie, void** stack_marker);
}

// Every entry of the table, each without its "mono_".
#define HEAP_BUDDY_ENTRIES_OF(feature, functions) functions(HEAP_BUDDY_ENTRY)
#define HEAP_BUDDY_ENTRIES                        \
  HEAP_BUDDY_REQUIRED_FUNCTIONS(HEAP_BUDDY_ENTRY) \
  HEAP_BUDDY_SGEN_FUNCTIONS(HEAP_BUDDY_ENTRY)     \
  HEAP_BUDDY_FEATURES(HEAP_BUDDY_ENTRIES_OF)

namespace heapbuddy {

// `mono.gc_collect` is mono_gc_collect. Where the runtime lacks one of a Feature's functions, all
// of that feature's entries do nothing and return zero.
struct MonoApi {
  // NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name
#define HEAP_BUDDY_ENTRY(name) std::add_pointer_t<decltype(mono_##name)> name;
  HEAP_BUDDY_ENTRIES
#undef HEAP_BUDDY_ENTRY

  // The rest are null where the runtime lacks them.
  const mono_bool* use_interpreter;
  void* (*lookup_internal_call)(MonoMethod* method);
  int* internal_current_level;
  unsigned* internal_current_mask;

  using BoehmEventHandler = void (*)(int event);
  void* (*GC_base)(void* address);
  int (*GC_is_marked)(const void* object);
  int (*GC_get_suspend_signal)();
  int (*GC_get_thr_restart_signal)();
  void (*GC_set_on_collection_event)(BoehmEventHandler handler);
  BoehmEventHandler (*GC_get_on_collection_event)();
  const BoehmEventHandler* GC_notify_event;
  const unsigned long* GC_gc_no;
  const int* GC_is_full_gc;
};

// Filled in by load_mono_api() before any event is subscribed to, and constant from then on.
[[gnu::visibility("hidden")]] extern MonoApi mono;

}  // namespace heapbuddy
