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
#include <mono/utils/mono-counters.h>
#include <mono/utils/mono-logger.h>

#include <type_traits>

#include "profiler/mono/dump_functions.h"

// The only file that includes Mono's headers, and it takes only types from them. Every call goes
// through the table `mono`, so the module has no symbol for the dynamic linker to find in Mono.

// What Mono 6 exports without declaring it in an installed header.
extern "C" {
void mono_trace_init();
void* mono_thread_info_attach();
void mono_thread_info_detach();
void* mono_threads_enter_gc_unsafe_region(void** stack_marker);
void mono_threads_exit_gc_unsafe_region(void* cookie, void** stack_marker);
void* mono_threads_enter_gc_safe_region(void** stack_marker);
void mono_threads_exit_gc_safe_region(void* cookie, void** stack_marker);
}

// clang-format off
// The functions without which nothing is recorded. Each name lacks its "mono_".
#define HEAP_BUDDY_REQUIRED_FUNCTIONS(X) \
  X(array_class_get) X(array_element_size) X(array_length) X(assembly_get_image) \
  X(assembly_getrootdir) X(class_from_mono_type) X(class_from_name) X(class_get_element_class) \
  X(class_get_fields) X(class_get_image) X(class_get_parent) X(class_get_rank) \
  X(class_get_type) X(class_instance_size) X(counter_get_name) X(counter_get_size) \
  X(counters_foreach) X(counters_sample) X(debug_enabled) X(debug_free_source_location) \
  X(debug_init) X(debug_lookup_source_location) X(debug_open_image_from_memory) X(domain_get) \
  X(domain_get_id) X(field_get_flags) X(field_get_name) X(field_get_offset) X(field_get_type) \
  X(free) X(gc_collect) X(gc_get_generation) X(gc_get_heap_size) X(gc_max_generation) \
  X(gc_walk_heap) X(get_corlib) X(get_root_domain) X(get_runtime_build_info) \
  X(get_string_class) X(image_get_filename) X(image_get_guid) X(image_get_name) \
  X(install_assembly_load_hook) X(jit_info_get_code_size) X(jit_info_get_code_start) \
  X(jit_info_get_method) X(jit_info_table_find) X(method_full_name) X(method_get_class) \
  X(method_get_flags) X(object_get_size) X(profiler_create) X(profiler_enable_allocations) \
  X(profiler_set_call_instrumentation_filter_callback) X(profiler_set_domain_loading_callback) \
  X(profiler_set_domain_unloaded_callback) X(profiler_set_domain_unloading_callback) \
  X(profiler_set_exception_throw_callback) X(profiler_set_gc_allocation_callback) \
  X(profiler_set_gc_event_callback) X(profiler_set_gc_moves_callback) \
  X(profiler_set_gc_resize_callback) X(profiler_set_gc_root_register_callback) \
  X(profiler_set_gc_root_unregister_callback) X(profiler_set_gc_roots_callback) \
  X(profiler_set_jit_done_callback) X(profiler_set_method_enter_callback) \
  X(profiler_set_method_exception_leave_callback) X(profiler_set_method_leave_callback) \
  X(profiler_set_method_tail_call_callback) X(profiler_set_runtime_initialized_callback) \
  X(profiler_set_runtime_shutdown_begin_callback) X(profiler_set_runtime_shutdown_end_callback) \
  X(profiler_set_thread_name_callback) X(profiler_set_vtable_loaded_callback) \
  X(runtime_is_shutting_down) X(stack_walk_async_safe) \
  X(string_length) X(thread_info_attach) X(thread_info_detach) X(threads_enter_gc_safe_region) \
  X(threads_enter_gc_unsafe_region) X(threads_exit_gc_safe_region) \
  X(threads_exit_gc_unsafe_region) X(trace_init) X(trace_set_log_handler) \
  X(trace_set_mask_string) X(type_get_name) X(type_get_type) X(type_get_underlying_type) \
  X(type_is_byref) X(type_is_reference) X(vtable_class) X(vtable_domain) \
  HEAP_BUDDY_DUMP_FUNCTIONS(X) X(class_get_method_from_name) X(debug_lookup_method) \
  X(debug_method_lookup_location) X(method_get_token) X(profiler_set_assembly_loaded_callback) \
  X(profiler_set_assembly_unloading_callback) X(profiler_set_domain_loaded_callback) \
  X(profiler_set_gc_finalized_object_callback) X(profiler_set_gc_finalizing_object_callback) \
  X(profiler_set_gc_handle_created_callback) X(profiler_set_gc_handle_deleted_callback) \
  X(profiler_set_method_free_callback) X(profiler_set_thread_started_callback) \
  X(class_is_enum) X(field_get_data)
// clang-format on

namespace heapbuddy {

// `mono.gc_collect` is mono_gc_collect.
struct MonoApi {
  // NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name
#define HEAP_BUDDY_DECLARE(name) std::add_pointer_t<decltype(mono_##name)> name;
  HEAP_BUDDY_REQUIRED_FUNCTIONS(HEAP_BUDDY_DECLARE)
#undef HEAP_BUDDY_DECLARE

  // The rest are null where the runtime lacks them.
  const mono_bool* use_interpreter;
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
