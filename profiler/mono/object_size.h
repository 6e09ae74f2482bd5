#pragma once

#include "libheapbuddy/format/object_size.h"
#include "libheapbuddy/format/records.h"
#include "profiler/mono/api.h"

namespace heapbuddy {

// A string's length follows the object header. In an array, a pointer to the bounds and the length
// do.
constexpr uint32_t kFirstCharacterOffset = sizeof(MonoObject) + sizeof(int32_t);

constexpr uint32_t kFirstElementOffset = sizeof(MonoObject) + 2 * sizeof(void*);

struct ObjectSize {
  uint64_t bytes = 0;          // not rounded
  uint64_t length = 0;         // of an array, in all dimensions
  uint64_t element_bytes = 0;  // of an array; otherwise 0
};

// Mono's size of an object, corrected where it wraps at 4 GiB. Safe in a pause.
inline ObjectSize measure_object(MonoObject* object, MonoClass* type) {
  const uint32_t wrapped_bytes = mono.object_get_size(object);
  if (mono.class_get_rank(type) == 0) return {wrapped_bytes};
  const uint64_t length = mono.array_length(reinterpret_cast<MonoArray*>(object));
  const uint64_t element_bytes = mono.array_element_size(type);
  // The header and the bounds are far smaller than 4 GiB, so their sum survives the wrap.
  const uint64_t data_bytes = length * element_bytes;
  return {data_bytes + static_cast<uint32_t>(wrapped_bytes - data_bytes), length, element_bytes};
}

// What measure_object() found for one object of a type, in a word from which the allocation hook
// sizes all the others.
struct TypeShape {
  enum class Kind : uint8_t { kFixed = 1, kString, kArray };

  TypeId id : 20;
  Kind kind : 2;
  uint64_t fixed_bytes : 21;    // of an array: header and bounds
  uint64_t element_bytes : 21;  // Mono limits a value type to 1 MiB

  // Aligned. An interned string's length is still 0 when Mono announces it.
  uint64_t size_of(MonoObject* object) const {
    if (kind == Kind::kFixed) return fixed_bytes;
    const uint64_t length = kind == Kind::kString
                                ? mono.string_length(reinterpret_cast<MonoString*>(object))
                                : mono.array_length(reinterpret_cast<MonoArray*>(object));
    return aligned_size(fixed_bytes + length * element_bytes);
  }
};

// A string's characters are followed by a zero.
constexpr TypeShape kStringShape = {0, TypeShape::Kind::kString,
                                    kFirstCharacterOffset + sizeof(char16_t), sizeof(char16_t)};

// Without its id.
inline TypeShape shape_of(MonoObject* object, MonoClass* type) {
  if (type == mono.get_string_class()) return kStringShape;
  const ObjectSize size = measure_object(object, type);
  if (mono.class_get_rank(type) == 0) {
    return TypeShape{0, TypeShape::Kind::kFixed, aligned_size(size.bytes), 0};
  }
  // An array with bounds pads its elements to 4 bytes. That varies with the length, and size_of()
  // restores it by rounding.
  const uint64_t fixed_bytes = (size.bytes - size.length * size.element_bytes) & ~uint64_t{3};
  return TypeShape{0, TypeShape::Kind::kArray, fixed_bytes, size.element_bytes};
}

}  // namespace heapbuddy
