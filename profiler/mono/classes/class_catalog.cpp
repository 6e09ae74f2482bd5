#include "profiler/mono/classes/class_catalog.h"

#include <algorithm>
#include <new>
#include <string_view>
#include <utility>

#include "profiler/mono/classes/class_table.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxThreadStatics = 10'000;
constexpr std::string_view kEphemeronTable = "System.Runtime.CompilerServices.Ephemeron[]";

// System.Object's own finalizer is empty, and Mono never runs it.
bool declares_finalizer(MonoClass* type) {
  return mono.class_get_parent(type) != nullptr &&
         mono.class_get_method_from_name(type, "Finalize", 0) != nullptr;
}

uint32_t bytes_of(FieldType type) {
  return type == FieldType::kInt64 ? 8 : type == FieldType::kInt32 ? 4 : 1;
}

// A DateTime is listed as its one field.
bool is_listed_as(const FieldDefinition& field, std::string_view name) {
  return field.name.starts_with(name) &&
         (field.name.size() == name.size() ||
          (field.name[name.size()] == '.' && field.type == FieldType::kInt64));
}

}  // namespace

void ClassCatalog::on_vtable_loaded(MonoVTable* vtable) {
  MonoClass* const type = mono.vtable_class(vtable);
  MonoDomain* const domain = mono.vtable_domain(vtable);
  Vtable entry{&layout_of(domain, type), {}, domain};
  if (const int32_t bytes = mono.class_data_size(type); bytes > 0) {
    const void* const data = mono.vtable_get_static_field_data(vtable);
    if (data != nullptr) entry.static_data = Bytes(static_cast<const uint8_t*>(data), bytes);
  }
  if (!entry.layout->is_framework) add_thread_statics(*entry.layout);
  const Lock locked(lock_);
  vtables_[reinterpret_cast<uintptr_t>(vtable)] = entry;
  if (vtables_.failed()) throw std::bad_alloc();
}

// NOLINTNEXTLINE(misc-no-recursion): once for each ancestor, as Mono itself does
const ClassLayout& ClassCatalog::layout_of(MonoDomain* domain, MonoClass* type) {
  {
    const Lock locked(lock_);
    const auto& layouts = domains_[domain].layouts;
    if (const auto known = layouts.find(type); known != layouts.end()) return *known->second;
  }
  ClassDefinition definition = definition_of(type);
  const bool is_array = definition.kind == ClassKind::kArray;
  MonoClass* const parent_class = is_array ? nullptr : mono.class_get_parent(type);
  const ClassLayout* const parent =
      parent_class != nullptr ? &layout_of(domain, parent_class) : nullptr;
  const char* const assembly = mono.image_get_name(mono.class_get_image(type));
  auto layout = std::make_unique<ClassLayout>(
      std::move(definition.name), assembly != nullptr ? assembly : "", parent, is_array);
  layout->mono_class = type;
  layout->kind = definition.kind;
  layout->fixed_bytes = definition.fixed_bytes;
  layout->element_bytes = definition.element_bytes;
  layout->is_ephemeron_table = traits_.has_ephemerons && layout->name == kEphemeronTable;
  layout->has_finalizer = !traits_.has_heap_walk && parent != nullptr &&
                          (parent->has_finalizer || declares_finalizer(type));

  const std::vector<FieldDefinition> fields = fields_of(type);
  if (!layout->is_ephemeron_table) layout->set_references(fields);
  for (const FieldDefinition& field : fields) {
    if (field.is_static && field.type == FieldType::kReference) {
      layout->statics.emplace_back(source_name(field), field.offset);
    }
  }
  std::ranges::stable_sort(layout->statics, {}, &HeapField::offset);
  if (parent != nullptr) layout->states = parent->states;
  if (!is_array) add_states(*layout, fields);

  const Lock locked(lock_);
  return *domains_[domain].layouts.try_emplace(type, std::move(layout)).first->second;
}

void ClassCatalog::add_states(ClassLayout& layout, std::span<const FieldDefinition> fields) {
  const std::string_view type = std::string_view(layout.name).substr(0, layout.name.find('<'));
  for (const StateField& state : state_fields()) {
    if (!state.type.empty() && state.type != type) continue;
    for (const FieldDefinition& field : fields) {
      const bool is_integer = field.type == FieldType::kBoolean ||
                              field.type == FieldType::kInt32 || field.type == FieldType::kInt64;
      if (field.is_static || !is_integer || !is_listed_as(field, state.field)) continue;
      layout.states.push_back({field.offset, bytes_of(field.type), state.meaning});
      if (state.meaning == StateField::Meaning::kDueLocal) uses_local_time_ = true;
    }
  }
}

// A class with no other statics is in no dump, so these are listed apart.
void ClassCatalog::add_thread_statics(const ClassLayout& owner) {
  void* position = nullptr;
  while (MonoClassField* field = mono.class_get_fields(owner.mono_class, &position)) {
    // Mono gives a thread static this offset once its class has a vtable.
    if (mono.field_get_offset(field) != UINT32_MAX) continue;
    MonoType* const type = mono.field_get_type(field);
    if (type == nullptr || !mono.type_is_reference(type)) continue;
    ThreadStaticField found{owner.name, mono.field_get_name(field), name_of_type(type)};
    const Lock locked(lock_);
    const auto place = std::ranges::lower_bound(thread_statics_, found);
    if (thread_statics_.size() < kMaxThreadStatics &&
        (place == thread_statics_.end() || *place != found)) {
      thread_statics_.insert(place, std::move(found));
    }
  }
}

void ClassCatalog::on_domain_unloaded(MonoDomain* domain) {
  const Lock locked(lock_);
  MappedMap<Vtable> kept;
  vtables_.for_each([&](uintptr_t vtable, const Vtable& entry) {
    if (entry.domain != domain) kept[vtable] = entry;
  });
  vtables_ = std::move(kept);
  domains_.erase(domain);
  if (vtables_.failed()) throw std::bad_alloc();
}

std::vector<ThreadStaticField> ClassCatalog::thread_statics() {
  const Lock locked(lock_);
  return thread_statics_;
}

std::optional<uint64_t> ClassCatalog::new_unload_age_us(const Lock& /*locked*/) {
  std::optional<uint64_t> age_us;
  for (auto& [domain, known] : domains_) {
    const bool is_unloading = mono.domain_is_unloading(domain) != 0;
    if (!std::exchange(known.is_unloading, is_unloading) && is_unloading) {
      age_us = std::max(age_us.value_or(0), known.age.now_us());
    }
  }
  return age_us;
}

}  // namespace heapbuddy
