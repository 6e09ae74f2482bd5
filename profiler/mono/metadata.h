#pragma once

#include <atomic>
#include <bit>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "libheapbuddy/format/resource_records.h"
#include "profiler/mono/api.h"
#include "profiler/mono/object_size.h"
#include "profiler/stacks/frame_rule.h"
#include "profiler/support/shared_map.h"
#include "profiler/symbols/context_table.h"

namespace heapbuddy {

// A place in the code that one domain compiled. Another domain's code for the method may differ.
struct ManagedCall {
  MonoMethod* method;
  MonoDomain* domain;
  uint32_t native_offset;
};

// Turns Mono's pointers into the ContextTable's ids. Names are taken at first sight, on the thread
// that allocates, because by the time the log is written their assembly may be gone. Every function
// may reach a safepoint, so none is for a pause.
class Metadata {
 public:
  explicit Metadata(ContextTable& contexts) : contexts_(contexts) {}

  // Of an object that has just been allocated.
  TypeShape type_of(MonoObject* object) {
    const uint64_t found = types_.find(reinterpret_cast<uintptr_t>(object->vtable));
    return found != 0 ? std::bit_cast<TypeShape>(found) : learn_type(object);
  }

  // The same without calling Mono, and so only if the hook has seen the type. Safe anywhere.
  std::optional<TypeShape> known_type_of(MonoObject* object) const {
    const uint64_t found = types_.find(reinterpret_cast<uintptr_t>(object->vtable));
    return found != 0 ? std::optional(std::bit_cast<TypeShape>(found)) : std::nullopt;
  }

  // Before the first allocation. `report` gets each type that has a finalizer, at first sight.
  void report_finalizers(std::function<void(const FinalizableType&)> report) {
    report_finalizer_ = std::move(report);
  }

  // Nothing if Mono did not compile the code at that address. A null domain is the thread's own.
  std::optional<ManagedCode> code_at(uintptr_t return_address, MonoDomain* domain = nullptr);

  // The current thread's frames by Mono's own walk, innermost first.
  std::vector<FrameId> walk_stack();

  // A method at no particular line. Nothing for a runtime wrapper.
  std::optional<FrameId> frame_without_line(MonoMethod* method);

  // Whether Thread.Abort or Thread.Interrupt throws this type.
  bool is_interruption(TypeId type) const { return type == abort_type_ || type == interrupt_type_; }

  // After a domain is unloaded, the same pointers may mean other things.
  void forget_pointers();
  // The same for one method, which has been freed or is new.
  void forget_method(MonoMethod* method);

 private:
  TypeShape learn_type(MonoObject* object);
  std::optional<FrameId> finalizer_of(MonoClass* type);

  // Nothing for a runtime wrapper.
  std::optional<MethodId> method_of(MonoMethod* method);
  FrameId frame_of(const ManagedCall& call, MethodId id);
  FrameId frame_at(MonoDebugSourceLocation* source, MethodId id);
  std::optional<FrameId> walked_frame(const ManagedCall& call);

  void remember(SharedMap& map, uint64_t key, uint64_t value);

  ContextTable& contexts_;
  std::function<void(const FinalizableType&)> report_finalizer_;
  SharedMap types_;
  SharedMap methods_;
  SharedMap walked_frames_;
  std::atomic<TypeId> abort_type_{UINT32_MAX};
  std::atomic<TypeId> interrupt_type_{UINT32_MAX};
  alignas(64) std::mutex lock_;
};

}  // namespace heapbuddy
