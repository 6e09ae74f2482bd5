#include "profiler/mono/boehm/class_layouts.h"

#include <utility>

#include "profiler/mono/class_table.h"

namespace heapbuddy {
namespace {

// System.Object's own finalizer is empty, and Mono never runs it.
bool has_finalizer(MonoClass* type) {
  if (mono.class_get_rank(type) != 0) return false;
  for (; mono.class_get_parent(type) != nullptr; type = mono.class_get_parent(type)) {
    if (mono.class_get_method_from_name(type, "Finalize", 0) != nullptr) return true;
  }
  return false;
}

}  // namespace

void ClassLayouts::on_vtable_loaded(MonoVTable* vtable) {
  MonoClass* const type = mono.vtable_class(vtable);
  ClassLayout layout{type, mono.vtable_domain(vtable), reference_offsets_of(type),
                     has_finalizer(type)};
  const Lock locked = lock();
  layouts_[vtable] = std::move(layout);
}

void ClassLayouts::on_domain_unloaded(MonoDomain* domain) {
  const Lock locked = lock();
  std::erase_if(layouts_, [&](const auto& entry) { return entry.second.domain == domain; });
}

}  // namespace heapbuddy
