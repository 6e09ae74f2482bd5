#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "libheapbuddy/base/mapped_map.h"
#include "libheapbuddy/census/framework_types.h"
#include "libheapbuddy/census/heap_type.h"
#include "libheapbuddy/format/collector_traits.h"
#include "profiler/mono/api.h"
#include "profiler/support/clock.h"

namespace heapbuddy {

// What a trace must know about a class, in one AppDomain.
struct ClassLayout : HeapType {
  using HeapType::HeapType;

  struct State {
    uint32_t offset;
    uint32_t bytes;
    StateField::Meaning meaning;
  };

  MonoClass* mono_class = nullptr;
  ClassKind kind = ClassKind::kInstance;
  uint32_t fixed_bytes = 0;
  uint32_t element_bytes = 0;
  std::vector<HeapField> statics;  // its own references, by offset
  std::vector<State> states;
  bool is_ephemeron_table = false;  // its keys keep its values alive, and it keeps neither
  bool has_finalizer = false;       // noted only where the collector does not list its queue
};

// The layout of each vtable's objects. A pause cannot ask Mono, so they are noted as the vtables
// are made. Nothing here calls into Mono under the lock.
class ClassCatalog {
 public:
  using Lock = std::unique_lock<std::mutex>;

  struct Vtable {
    const ClassLayout* layout;
    Bytes static_data;
    MonoDomain* domain;
  };

  explicit ClassCatalog(const CollectorTraits& traits) : traits_(traits) {}

  // A vtable may be told twice. Throws std::bad_alloc.
  void on_vtable_loaded(MonoVTable* vtable);
  void on_domain_unloaded(MonoDomain* domain);
  // For a class whose vtables may have been made unannounced, as those of proxies before an attach.
  void expect_unlisted(MonoClass* type) {
    unlisted_.layout = &layout_of(mono.get_root_domain(), type);
  }

  // The [ThreadStatic] references of the program's own classes, in order.
  std::vector<ThreadStaticField> thread_statics();
  // Whether any class has a StateField in local time.
  bool uses_local_time() const { return uses_local_time_; }

  // The rest is safe in a pause. The lock is not owned if a stopped thread has it.
  Lock try_lock() { return {lock_, std::try_to_lock}; }
  // Null unless `vtable` is one, of a domain that is still loaded.
  const Vtable* find(const Lock& /*locked*/, uintptr_t vtable) const {
    return vtables_.find(vtable);
  }
  // Its layout is null without expect_unlisted().
  const Vtable& unlisted() const { return unlisted_; }
  std::span<const ThreadStaticField> thread_statics(const Lock& /*locked*/) const {
    return thread_statics_;
  }
  // If a domain has begun to unload since the last call, for how long it was loaded.
  std::optional<uint64_t> new_unload_age_us(const Lock& locked);

 private:
  struct Domain {
    std::unordered_map<MonoClass*, std::unique_ptr<ClassLayout>> layouts;
    RunClock age;
    bool is_unloading = false;
  };

  const ClassLayout& layout_of(MonoDomain* domain, MonoClass* type);
  void add_states(ClassLayout& layout, std::span<const FieldDefinition> fields);
  void add_thread_statics(const ClassLayout& owner);

  const CollectorTraits traits_;
  std::atomic<bool> uses_local_time_{false};
  std::mutex lock_;
  std::map<MonoDomain*, Domain> domains_;
  MappedMap<Vtable> vtables_;
  Vtable unlisted_{};
  std::vector<ThreadStaticField> thread_statics_;
};

}  // namespace heapbuddy
