#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "profiler/mono/api.h"

namespace heapbuddy {

struct ClassLayout {
  MonoClass* type = nullptr;
  MonoDomain* domain = nullptr;
  std::vector<uint32_t> reference_offsets;  // in an instance, or in one element of an array
  bool has_finalizer = false;
};

// Where the references are in the objects of each vtable. A pause cannot ask Mono, so they are
// noted as the vtables are made. Nothing here calls into Mono under the lock.
class ClassLayouts {
 public:
  using Lock = std::unique_lock<std::mutex>;

  void on_vtable_loaded(MonoVTable* vtable);
  void on_domain_unloaded(MonoDomain* domain);

  Lock lock() { return Lock(lock_); }
  // Null unless `vtable` is one, of a domain that is still loaded. Safe in a pause.
  const ClassLayout* find(const Lock& /*locked*/, const MonoVTable* vtable) const {
    const auto found = layouts_.find(vtable);
    return found != layouts_.end() ? &found->second : nullptr;
  }

 private:
  std::mutex lock_;
  std::unordered_map<const MonoVTable*, ClassLayout> layouts_;
};

}  // namespace heapbuddy
