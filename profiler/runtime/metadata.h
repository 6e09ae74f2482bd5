#pragma once

#include <mono/metadata/object.h>

#include <bit>
#include <mutex>
#include <optional>
#include <vector>

#include "profiler/accounting/catalog.h"
#include "profiler/liveness/tracked_object.h"
#include "profiler/stacks/frame_rule.h"
#include "profiler/support/shared_map.h"

namespace heapbuddy {

// A type, and how to size its objects without asking Mono, whose answer wraps at 4 GiB.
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
                                ? mono_string_length(reinterpret_cast<MonoString*>(object))
                                : mono_array_length(reinterpret_cast<MonoArray*>(object));
    return aligned_size(fixed_bytes + length * element_bytes);
  }
};

// A place in the code that one domain compiled. Another domain's code for the method may differ.
struct ManagedCall {
  MonoMethod* method;
  MonoDomain* domain;
  uint32_t native_offset;
};

// Turns Mono's pointers into the catalog's ids. Names are taken at first sight, on the thread that
// allocates, because by the time the log is written their assembly may be gone. Every function may
// reach a safepoint, so none is for a pause.
class Metadata {
 public:
  explicit Metadata(Catalog& catalog) : catalog_(catalog) {}

  // Of an object that has just been allocated.
  TypeShape type_of(MonoObject* object) {
    const uint64_t found = types_.find(reinterpret_cast<uintptr_t>(object->vtable));
    return found != 0 ? std::bit_cast<TypeShape>(found) : learn_type(object);
  }

  // For the RuleBook.
  FrameRule describe_code(uintptr_t return_address);

  // The current thread's frames by Mono's own walk, innermost first.
  std::vector<FrameId> walk_stack();

  // A method at no particular line. Nothing for a runtime wrapper.
  std::optional<FrameId> frame_without_line(MonoMethod* method);

  // Whether Thread.Abort or Thread.Interrupt throws this type.
  bool is_interruption(TypeId type) const { return type == abort_type_ || type == interrupt_type_; }

  // After a domain is unloaded, the same pointers may mean other things.
  void forget_pointers();

 private:
  TypeShape learn_type(MonoObject* object);

  // Nothing for a runtime wrapper.
  std::optional<MethodId> method_of(MonoMethod* method);
  FrameId frame_of(const ManagedCall& call, MethodId id);
  std::optional<FrameId> walked_frame(const ManagedCall& call);

  void remember(SharedMap& map, uint64_t key, uint64_t value);

  Catalog& catalog_;
  SharedMap types_;
  SharedMap methods_;
  SharedMap walked_frames_;
  std::atomic<TypeId> abort_type_{UINT32_MAX};
  std::atomic<TypeId> interrupt_type_{UINT32_MAX};
  alignas(64) std::mutex lock_;
};

}  // namespace heapbuddy
