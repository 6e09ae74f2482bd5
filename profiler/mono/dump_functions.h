#pragma once

#include "profiler/mono/api.h"

// What Mono 6 exports for heap dumps without declaring it in an installed header.
struct MonoVTable;
extern "C" void* mono_vtable_get_static_field_data(MonoVTable* vtable);

// clang-format off
// The functions of the table in api.h that only heap dumps call. Each name lacks its "mono_".
#define HEAP_BUDDY_DUMP_FUNCTIONS(X) \
  X(class_data_size) X(class_get_field_from_name) X(class_vtable) X(domain_foreach) \
  X(domain_is_unloading) X(gc_collection_count) X(vtable_get_static_field_data)
// clang-format on
