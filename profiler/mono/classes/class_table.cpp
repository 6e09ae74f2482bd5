#include "profiler/mono/classes/class_table.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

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

// Calls `visit(name, type, scalar, offset)` for a field, or for each of a struct's own, until that
// returns false.
template <class Visit>
bool flatten(const std::string& name, MonoType* type, uint32_t offset, const Visit& visit) {
  if (type == nullptr) return true;
  if (const std::optional<Scalar> scalar = scalar_of(type)) {
    return visit(name, type, *scalar, offset);
  }
  bool goes_on = true;
  for_each_stored(mono.class_from_mono_type(type), [&](MonoClassField* inner, bool is_static) {
    if (is_static || !goes_on) return;
    goes_on = flatten((name.empty() ? "" : name + ".") + mono.field_get_name(inner),
                      mono.field_get_type(inner), offset + offset_in_struct(inner), visit);
  });
  return goes_on;
}

// Calls `visit(field, type, bytes)` likewise for the fields of a class, or of an array's element.
template <class Visit>
void for_each_flat_field(MonoClass* type, const Visit& visit) {
  const auto add = [&](const char* outer_name, MonoType* outer, uint32_t start, bool is_static) {
    flatten(outer_name, outer, start,
            [&](const std::string& name, MonoType* inner, Scalar scalar, uint32_t offset) {
              return visit(FieldDefinition{0, name, scalar.type, offset, is_static}, inner,
                           scalar.bytes);
            });
  };
  if (mono.class_get_rank(type) != 0) {
    return add("", mono.class_get_type(mono.class_get_element_class(type)), 0, false);
  }
  for_each_stored(type, [&](MonoClassField* field, bool is_static) {
    add(mono.field_get_name(field), mono.field_get_type(field), mono.field_get_offset(field),
        is_static);
  });
}

// For the latest field. An enumeration's own field, in a boxed value, has that enumeration's type.
void declare(ClassDescriptions& described, MonoClass* owner, MonoType* type) {
  const int kind = mono.type_get_type(type);
  const bool is_unsigned =
      kind == MONO_TYPE_U1 || kind == MONO_TYPE_U2 || kind == MONO_TYPE_U4 || kind == MONO_TYPE_U8;
  MonoClass* const declared = kind == MONO_TYPE_VALUETYPE ? mono.class_from_mono_type(type)
                              : mono.class_is_enum(owner) ? owner
                                                          : nullptr;
  if (declared == nullptr && !is_unsigned) return;
  const std::string name = name_of_type(declared != nullptr ? mono.class_get_type(declared) : type);
  described.declared_types.push_back({static_cast<uint32_t>(described.fields.size() - 1), name});
  if (declared != nullptr && !described.enums.contains(name)) {
    described.enums[name] = members_of(declared, name);
  }
}

// Fields past the limit are not listed. References in them are still in the dump, only without a
// name.
void add_fields(ClassDescriptions& described, ClassId id, const DumpedClass& owner) {
  const size_t max_fields = std::min<size_t>(described.fields.size() + UINT16_MAX, kMaxFields);
  for_each_flat_field(owner.type, [&](FieldDefinition field, MonoType* type, size_t bytes) {
    if (described.fields.size() >= max_fields) return false;
    const bool is_value = field.type != FieldType::kReference;
    field.class_id = id;
    field.has_value =
        is_value && field.is_static && field.offset + bytes <= owner.static_data.size();
    if (field.has_value) field.value = value_at(&owner.static_data[field.offset], bytes);
    described.fields.push_back(field);
    if (is_value && !field.is_static) declare(described, owner.type, type);
    return true;
  });
}

}  // namespace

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

std::vector<FieldDefinition> fields_of(MonoClass* type) {
  std::vector<FieldDefinition> fields;
  for_each_flat_field(type, [&](FieldDefinition field, MonoType* /*type*/, size_t /*bytes*/) {
    fields.push_back(std::move(field));
    return true;
  });
  return fields;
}

ClassDescriptions describe_classes(std::vector<DumpedClass> classes) {
  std::unordered_map<MonoClass*, ClassId> ids;
  for (const DumpedClass& one : classes) ids.emplace(one.type, ids.size());
  ClassDescriptions described;
  for (ClassId id = 0; id < classes.size(); ++id) {
    if (id == kMaxClasses) throw Error("the heap has more classes than a dump can hold");
    MonoClass* const type = classes[id].type;
    ClassDefinition& definition = described.classes.emplace_back(definition_of(type));
    if (const char* assembly = mono.image_get_name(mono.class_get_image(type))) {
      described.assemblies.push_back({id, assembly});
    }
    add_fields(described, id, classes[id]);
    MonoClass* const parent = mono.class_get_parent(type);
    if (parent == nullptr || definition.kind == ClassKind::kArray) continue;
    const auto [entry, is_new] = ids.try_emplace(parent, classes.size());
    if (is_new) classes.push_back({parent, {}});
    definition.parent = entry->second;
  }
  return described;
}

std::string name_of_type(MonoType* type) {
  const std::unique_ptr<char, void (*)(void*)> name(mono.type_get_name(type), mono.free);
  return name ? name.get() : "(unnamed)";
}

}  // namespace heapbuddy
