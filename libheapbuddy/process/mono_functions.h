#pragma once

// The names of Mono's functions that the module calls, each without its "mono_". The module fills
// its table from these lists, and `doctor` looks for the same names in a library's file.

// clang-format off
// Without one of these, nothing is recorded.
#define HEAP_BUDDY_REQUIRED_FUNCTIONS(X) \
  X(profiler_create) X(array_element_size) X(array_length) X(assembly_get_image) \
  X(class_get_image) X(class_get_method_from_name) X(class_get_parent) X(class_get_rank) \
  X(class_get_type) X(class_instance_size) X(domain_get) X(domain_get_id) X(free) X(gc_collect) \
  X(gc_get_heap_size) X(gc_max_generation) X(get_root_domain) X(get_runtime_build_info) \
  X(get_string_class) X(image_get_filename) X(image_get_name) X(jit_info_get_code_size) \
  X(jit_info_get_code_start) X(jit_info_get_method) X(jit_info_table_find) X(method_full_name) \
  X(method_get_class) X(method_get_flags) X(method_get_token) X(object_get_size) \
  X(profiler_enable_allocations) X(profiler_set_domain_loaded_callback) \
  X(profiler_set_domain_loading_callback) X(profiler_set_domain_unloaded_callback) \
  X(profiler_set_domain_unloading_callback) X(profiler_set_exception_throw_callback) \
  X(profiler_set_gc_allocation_callback) X(profiler_set_gc_event_callback) \
  X(profiler_set_gc_resize_callback) X(profiler_set_jit_code_buffer_callback) \
  X(profiler_set_jit_done_callback) \
  X(profiler_set_runtime_initialized_callback) X(profiler_set_runtime_shutdown_begin_callback) \
  X(profiler_set_runtime_shutdown_end_callback) X(profiler_set_thread_started_callback) \
  X(runtime_is_shutting_down) X(stack_walk_async_safe) X(string_length) X(thread_attach) \
  X(thread_detach) X(threads_enter_gc_safe_region) X(threads_enter_gc_unsafe_region) \
  X(threads_exit_gc_safe_region) X(threads_exit_gc_unsafe_region) X(type_get_name) X(vtable_class)

// The same, but only where the collector is SGen.
#define HEAP_BUDDY_SGEN_FUNCTIONS(X) \
  X(gc_get_generation) X(gc_walk_heap) X(profiler_set_gc_moves_callback) \
  X(profiler_set_gc_roots_callback)

// Each of the other lists serves one Feature, and no other code may depend on its functions.
#define HEAP_BUDDY_LINE_FUNCTIONS(X) \
  X(assembly_getrootdir) X(debug_enabled) X(debug_free_source_location) X(debug_init) \
  X(debug_lookup_method) X(debug_lookup_source_location) X(debug_method_lookup_location) \
  X(debug_open_image_from_memory) X(image_get_guid) X(install_assembly_load_hook)

#define HEAP_BUDDY_HEAP_DUMP_FUNCTIONS(X) \
  X(array_class_get) X(class_data_size) X(class_from_mono_type) X(class_from_name) \
  X(class_get_element_class) X(class_get_field_from_name) X(class_get_fields) X(class_is_enum) \
  X(class_vtable) X(domain_foreach) X(domain_is_unloading) X(field_get_data) X(field_get_flags) \
  X(field_get_name) X(field_get_offset) X(field_get_type) X(gc_collection_count) \
  X(gc_pending_finalizers) X(get_corlib) X(profiler_set_gc_root_register_callback) \
  X(profiler_set_gc_root_unregister_callback) X(profiler_set_thread_name_callback) \
  X(profiler_set_vtable_loaded_callback) X(type_get_type) X(type_get_underlying_type) \
  X(type_is_byref) X(type_is_reference) X(vtable_domain) X(vtable_get_static_field_data)

#define HEAP_BUDDY_HANDLE_FUNCTIONS(X) \
  X(profiler_set_gc_handle_created_callback) X(profiler_set_gc_handle_deleted_callback)

#define HEAP_BUDDY_FINALIZER_FUNCTIONS(X) \
  X(profiler_set_gc_finalized_callback) X(profiler_set_gc_finalized_object_callback) \
  X(profiler_set_gc_finalizing_callback) X(profiler_set_gc_finalizing_object_callback)

#define HEAP_BUDDY_ASSEMBLY_FUNCTIONS(X) \
  X(profiler_set_assembly_loaded_callback) X(profiler_set_assembly_unloading_callback)

#define HEAP_BUDDY_DYNAMIC_METHOD_FUNCTIONS(X) \
  X(profiler_set_method_free_callback)

#define HEAP_BUDDY_PHASE_FUNCTIONS(X) \
  X(counter_get_name) X(counter_get_size) X(counters_foreach) X(counters_sample)

#define HEAP_BUDDY_REASON_FUNCTIONS(X) \
  X(trace_init) X(trace_set_log_handler) X(trace_set_mask_string)

#define HEAP_BUDDY_INTERPRETER_FUNCTIONS(X) \
  X(profiler_set_call_instrumentation_filter_callback) X(profiler_set_method_enter_callback) \
  X(profiler_set_method_exception_leave_callback) X(profiler_set_method_leave_callback) \
  X(profiler_set_method_tail_call_callback)

#define HEAP_BUDDY_NATIVE_THREAD_FUNCTIONS(X) \
  X(thread_info_attach) X(thread_info_detach)

#define HEAP_BUDDY_FEATURES(F) \
  F(kLines, HEAP_BUDDY_LINE_FUNCTIONS) \
  F(kDumps, HEAP_BUDDY_HEAP_DUMP_FUNCTIONS) \
  F(kHandles, HEAP_BUDDY_HANDLE_FUNCTIONS) \
  F(kFinalizers, HEAP_BUDDY_FINALIZER_FUNCTIONS) \
  F(kAssemblies, HEAP_BUDDY_ASSEMBLY_FUNCTIONS) \
  F(kDynamicMethods, HEAP_BUDDY_DYNAMIC_METHOD_FUNCTIONS) \
  F(kPhases, HEAP_BUDDY_PHASE_FUNCTIONS) \
  F(kReasons, HEAP_BUDDY_REASON_FUNCTIONS) \
  F(kInterpreter, HEAP_BUDDY_INTERPRETER_FUNCTIONS) \
  F(kNativeThreads, HEAP_BUDDY_NATIVE_THREAD_FUNCTIONS)
// clang-format on
