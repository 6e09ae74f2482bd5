#include "profiler/mono/class_table.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <optional>
#include <string>

#include "libheapbuddy/base/error.h"
#include "profiler/mono/api.h"
#include "profiler/mono/object_size.h"

namespace heapbuddy {
namespace {

struct Scalar {
  FieldType type;
  size_t bytes;
};

// Nothing for a struct.
std::optional<Scalar> scalar_of(MonoType* type) {
  constexpr Scalar kWord{sizeof(void*) == 8 ? FieldType::kInt64 : FieldType::kInt32, sizeof(void*)};
  if (mono.type_is_byref(type)) return kWord;
  if (mono.type_is_reference(type)) return Scalar{FieldType::kReference, sizeof(void*)};
  switch (mono.type_get_type(mono.type_get_underlying_type(type))) {
    case MONO_TYPE_BOOLEAN: return Scalar{FieldType::kBoolean, 1};
    case MONO_TYPE_CHAR: return Scalar{FieldType::kChar, 2};
    case MONO_TYPE_I1:
    case MONO_TYPE_U1: return Scalar{FieldType::kInt8, 1};
    case MONO_TYPE_I2:
    case MONO_TYPE_U2: return Scalar{FieldType::kInt16, 2};
    case MONO_TYPE_I4:
    case MONO_TYPE_U4: return Scalar{FieldType::kInt32, 4};
    case MONO_TYPE_I8:
    case MONO_TYPE_U8: return Scalar{FieldType::kInt64, 8};
    case MONO_TYPE_R4: return Scalar{FieldType::kFloat, 4};
    case MONO_TYPE_R8: return Scalar{FieldType::kDouble, 8};
    case MONO_TYPE_VALUETYPE:
    case MONO_TYPE_GENERICINST: return std::nullopt;
    default: return kWord;
  }
}

uint64_t value_at(const uint8_t* place, size_t bytes) {
  uint64_t value = 0;
  std::memcpy(&value, place, bytes);
  return std::endian::native == std::endian::big ? value >> 8 * (sizeof(value) - bytes) : value;
}

// A constant's data is a byte of length, and then its value in little-endian order.
std::vector<EnumMember> members_of(MonoClass* enumeration, const std::string& name) {
  constexpr size_t kMaxMembers = 1000;
  std::vector<EnumMember> members;
  void* position = nullptr;
  while (MonoClassField* field = mono.class_get_fields(enumeration, &position)) {
    if ((mono.field_get_flags(field) & MONO_FIELD_ATTR_HAS_DEFAULT) == 0 ||
        members.size() == kMaxMembers) {
      continue;
    }
    const auto* const data = reinterpret_cast<const uint8_t*>(mono.field_get_data(field));
    if (data == nullptr || data[0] > sizeof(uint64_t)) continue;
    uint64_t bits = 0;
    for (size_t index = data[0]; index > 0; --index) bits = bits << 8 | data[index];
    members.push_back({name, mono.field_get_name(field), bits});
  }
  return members;
}

// Constants, data in the assembly's image and thread statics have no place in either storage.
template <class Visit>
void for_each_stored(MonoClass* type, Visit visit) {
  void* position = nullptr;
  while (MonoClassField* field = mono.class_get_fields(type, &position)) {
    const uint32_t flags = mono.field_get_flags(field);
    if ((flags & (MONO_FIELD_ATTR_LITERAL | MONO_FIELD_ATTR_HAS_RVA)) == 0 &&
        mono.field_get_offset(field) != UINT32_MAX) {
      visit(field, (flags & MONO_FIELD_ATTR_STATIC) != 0);
    }
  }
}

// Mono gives a struct's field offsets as if it were boxed, so they include an object header.
uint32_t offset_in_struct(MonoClassField* field) {
  return mono.field_get_offset(field) - sizeof(MonoObject);
}

void add_reference_offsets(MonoType* type, uint32_t offset, std::vector<uint32_t>& offsets) {
  if (type == nullptr) return;
  if (const std::optional<Scalar> scalar = scalar_of(type)) {
    if (scalar->type == FieldType::kReference) offsets.push_back(offset);
    return;
  }
  for_each_stored(mono.class_from_mono_type(type), [&](MonoClassField* inner, bool is_static) {
    if (is_static) return;
    add_reference_offsets(mono.field_get_type(inner), offset + offset_in_struct(inner), offsets);
  });
}

// Lists the fields of one class, with each struct replaced by its own.
class FieldLister {
 public:
  FieldLister(ClassDescriptions& described, ClassId class_id, MonoVTable* vtable)
      : described_(described),
        fields_(described.fields),
        class_id_(class_id),
        // Fields past the limit are not listed. References in them are still in the dump, only
        // without a name.
        max_fields_(std::min<size_t>(fields_.size() + UINT16_MAX, kMaxFields)),
        static_data_(static_cast<const uint8_t*>(
            vtable != nullptr ? mono.vtable_get_static_field_data(vtable) : nullptr)) {}

  void add_fields_of(MonoClass* type) {
    if (mono.class_is_enum(type)) boxed_enum_ = type;
    for_each_stored(type, [&](MonoClassField* field, bool is_static) {
      add(mono.field_get_name(field), mono.field_get_type(field), mono.field_get_offset(field),
          is_static);
    });
  }

  void add(const std::string& name, MonoType* type, uint32_t offset, bool is_static) {
    if (type == nullptr || fields_.size() >= max_fields_) return;
    if (const std::optional<Scalar> scalar = scalar_of(type)) {
      const bool has_value =
          is_static && static_data_ != nullptr && scalar->type != FieldType::kReference;
      fields_.push_back({class_id_, name, scalar->type, offset, is_static, has_value,
                         has_value ? value_at(static_data_ + offset, scalar->bytes) : 0});
      if (!is_static && scalar->type != FieldType::kReference) declare(type);
      return;
    }
    for_each_stored(mono.class_from_mono_type(type), [&](MonoClassField* inner, bool of_class) {
      if (of_class) return;
      add((name.empty() ? "" : name + ".") + mono.field_get_name(inner), mono.field_get_type(inner),
          offset + offset_in_struct(inner), is_static);
    });
  }

 private:
  // For the latest field. An enumeration's own field, in a boxed value, has that enumeration's
  // type.
  void declare(MonoType* type) {
    const int kind = mono.type_get_type(type);
    const bool is_unsigned = kind == MONO_TYPE_U1 || kind == MONO_TYPE_U2 || kind == MONO_TYPE_U4 ||
                             kind == MONO_TYPE_U8;
    MonoClass* const declared =
        kind == MONO_TYPE_VALUETYPE ? mono.class_from_mono_type(type) : boxed_enum_;
    if (declared == nullptr && !is_unsigned) return;
    const std::string name =
        name_of_type(declared != nullptr ? mono.class_get_type(declared) : type);
    described_.declared_types.push_back({static_cast<uint32_t>(fields_.size() - 1), name});
    if (declared != nullptr && !described_.enums.contains(name)) {
      described_.enums[name] = members_of(declared, name);
    }
  }

  ClassDescriptions& described_;
  std::vector<FieldDefinition>& fields_;
  ClassId class_id_;
  size_t max_fields_;
  const uint8_t* static_data_;
  MonoClass* boxed_enum_ = nullptr;
};

ClassDefinition definition_of(MonoClass* type) {
  ClassDefinition definition;
  definition.name = name_of_type(mono.class_get_type(type));
  if (mono.class_get_rank(type) != 0) {
    definition.kind = ClassKind::kArray;
    definition.fixed_bytes = kFirstElementOffset;
    definition.element_bytes = std::max(mono.array_element_size(type), 1);
  } else if (type == mono.get_string_class()) {
    definition.kind = ClassKind::kString;
    definition.fixed_bytes = kFirstCharacterOffset;
    definition.element_bytes = sizeof(char16_t);
  } else {
    definition.fixed_bytes = mono.class_instance_size(type);
  }
  return definition;
}

}  // namespace

ClassId ClassTable::id_of(MonoClass* type, MonoVTable* vtable) {
  if (entries_.size() * 2 >= slots_.size() && !grow()) return 0;
  uint32_t& slot = slot_of(type);
  if (slot == 0) {
    entries_.push_back({type, vtable});
    if (entries_.failed()) return 0;
    slot = entries_.size();
  }
  if (entries_[slot - 1].vtable == nullptr) entries_[slot - 1].vtable = vtable;
  return slot - 1;
}

uint32_t& ClassTable::slot_of(MonoClass* type) {
  size_t index = uint64_t{reinterpret_cast<uintptr_t>(type)} * 0x9e3779b97f4a7c15 >> 32;
  for (;; ++index) {
    uint32_t& slot = slots_[index & (slots_.size() - 1)];
    if (slot == 0 || entries_[slot - 1].type == type) return slot;
  }
}

bool ClassTable::grow() {
  constexpr size_t kFirstSlots = 256;
  const size_t count = std::max(kFirstSlots, slots_.size() * 2);
  slots_.clear();
  if (slots_.failed() || !slots_.extend_to(count)) return false;
  for (uint32_t id = 0; id < entries_.size(); ++id) slot_of(entries_[id].type) = id + 1;
  return true;
}

ClassDescriptions ClassTable::describe() {
  ClassDescriptions described;
  for (ClassId id = 0; id < entries_.size(); ++id) {
    if (id == kMaxClasses) throw Error("the heap has more classes than a dump can hold");
    const auto [type, vtable] = entries_[id];
    ClassDefinition& definition = described.classes.emplace_back(definition_of(type));
    if (const char* assembly = mono.image_get_name(mono.class_get_image(type))) {
      described.assemblies.push_back({id, assembly});
    }
    FieldLister lister(described, id, vtable);
    if (definition.kind == ClassKind::kArray) {
      lister.add("", mono.class_get_type(mono.class_get_element_class(type)), 0, false);
      continue;
    }
    lister.add_fields_of(type);
    if (MonoClass* parent = mono.class_get_parent(type)) definition.parent = id_of(parent, nullptr);
  }
  if (entries_.failed() || slots_.failed()) throw Error("out of memory");
  return described;
}

std::vector<uint32_t> reference_offsets_of(MonoClass* type) {
  std::vector<uint32_t> offsets;
  if (mono.class_get_rank(type) != 0) {
    add_reference_offsets(mono.class_get_type(mono.class_get_element_class(type)), 0, offsets);
  } else {
    for (; type != nullptr; type = mono.class_get_parent(type)) {
      for_each_stored(type, [&](MonoClassField* field, bool is_static) {
        if (is_static) return;
        add_reference_offsets(mono.field_get_type(field), mono.field_get_offset(field), offsets);
      });
    }
  }
  // Fields with an explicit layout may overlap.
  std::ranges::sort(offsets);
  offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
  return offsets;
}

std::string name_of_type(MonoType* type) {
  const std::unique_ptr<char, void (*)(void*)> name(mono.type_get_name(type), mono.free);
  return name ? name.get() : "(unnamed)";
}

}  // namespace heapbuddy
