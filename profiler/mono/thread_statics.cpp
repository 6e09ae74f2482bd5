#include "profiler/mono/thread_statics.h"

#include <utility>

#include "libheapbuddy/base/framework.h"
#include "profiler/mono/class_table.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxThreadStatics = 10'000;

}  // namespace

void ThreadStatics::on_vtable_loaded(MonoVTable* vtable) {
  MonoClass* const owner = mono.vtable_class(vtable);
  const char* const assembly = mono.image_get_name(mono.class_get_image(owner));
  if (assembly == nullptr || is_framework_assembly(assembly)) return;
  void* position = nullptr;
  while (MonoClassField* field = mono.class_get_fields(owner, &position)) {
    // Mono gives a thread static this offset once its class has a vtable.
    if (mono.field_get_offset(field) != UINT32_MAX) continue;
    MonoType* const type = mono.field_get_type(field);
    if (type == nullptr || !mono.type_is_reference(type)) continue;
    ThreadStaticField found{name_of_type(mono.class_get_type(owner)), mono.field_get_name(field),
                            name_of_type(type)};
    const std::lock_guard locked(lock_);
    if (fields_.size() < kMaxThreadStatics) fields_.insert(std::move(found));
  }
}

std::set<ThreadStaticField> ThreadStatics::fields() {
  const std::lock_guard locked(lock_);
  return fields_;
}

}  // namespace heapbuddy
