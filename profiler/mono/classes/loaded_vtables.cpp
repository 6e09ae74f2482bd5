#include "profiler/mono/classes/loaded_vtables.h"

#include <algorithm>
#include <array>
#include <optional>

#include "libheapbuddy/base/error.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxDomainBytes = 1024;
constexpr uint32_t kMaxVtables = 4'000'000;

// GLib's GPtrArray.
struct PointerArray {
  uintptr_t elements;
  uint32_t size;
};

// The elements of the array that a domain points to at `offset`, if it is one.
std::vector<MonoVTable*> elements_at(MonoDomain* domain, size_t offset, const MemoryProbe& memory) {
  const uintptr_t place =
      memory.read<uintptr_t>(reinterpret_cast<uintptr_t>(domain) + offset).value_or(0);
  // Another thread may move the elements to a larger block meanwhile.
  constexpr int kAttempts = 4;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const std::optional<PointerArray> array = memory.read<PointerArray>(place);
    if (!array || array->size > kMaxVtables || !memory.read<uintptr_t>(array->elements)) continue;
    std::vector<MonoVTable*> elements(array->size);
    if (memory.copy(array->elements, elements.data(), elements.size() * sizeof(void*)) &&
        memory.read<uintptr_t>(place) == array->elements) {
      return elements;
    }
  }
  return {};
}

bool is_vtable_of(MonoDomain* domain, MonoVTable* vtable, const MemoryProbe& memory) {
  return memory.read<std::array<uintptr_t, 8>>(reinterpret_cast<uintptr_t>(vtable)) &&
         mono.vtable_domain(vtable) == domain;
}

// The list is the array that starts with a vtable, and has that of System.String.
size_t find_list_offset(const MemoryProbe& memory) {
  MonoDomain* const root = mono.get_root_domain();
  MonoVTable* const known = mono.class_vtable(root, mono.get_string_class());
  for (size_t offset = 0; offset < kMaxDomainBytes; offset += sizeof(void*)) {
    const std::vector<MonoVTable*> elements = elements_at(root, offset, memory);
    if (std::ranges::count(elements, known) == 1 && is_vtable_of(root, elements.front(), memory)) {
      return offset;
    }
  }
  throw Error("this Mono's list of classes was not found, so statics could not be named");
}

}  // namespace

std::vector<MonoVTable*> loaded_vtables(const MemoryProbe& memory) {
  static const size_t offset = find_list_offset(memory);
  MappedVector<MonoDomain*> domains;
  mono.domain_foreach(
      [](MonoDomain* domain, void* all) {
        if (!mono.domain_is_unloading(domain)) {
          static_cast<MappedVector<MonoDomain*>*>(all)->push_back(domain);
        }
      },
      &domains);
  if (domains.failed()) throw std::bad_alloc();
  std::vector<MonoVTable*> vtables;
  for (MonoDomain* domain : domains) {
    for (MonoVTable* vtable : elements_at(domain, offset, memory)) {
      if (is_vtable_of(domain, vtable, memory)) vtables.push_back(vtable);
    }
  }
  return vtables;
}

}  // namespace heapbuddy
