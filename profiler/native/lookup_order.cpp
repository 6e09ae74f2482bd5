#include "profiler/native/lookup_order.h"

#include <dlfcn.h>

#include <cstdint>

namespace heapbuddy {
namespace {

// A link_map has room for this many scopes, followed by that number and by a pointer to the scopes
// in use. For the executable it points back at that room, which makes the place recognisable.
constexpr size_t kInlineScopes = 4;
// Every version's link_map is larger.
constexpr size_t kSearchedWords = 136;
// A scope is a list and its length.
constexpr uintptr_t kScopeBytes = 2 * sizeof(uintptr_t);

const uintptr_t* words_of(const link_map* map) { return reinterpret_cast<const uintptr_t*>(map); }
uintptr_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

}  // namespace

LookupOrder::LookupOrder() {
  void* const program = dlopen(nullptr, RTLD_LAZY);
  if (program == nullptr || dlinfo(program, RTLD_DI_LINKMAP, &executable_) != 0) return;
  const uintptr_t* const words = words_of(executable_);
  for (size_t index = 1; index + kInlineScopes + 1 < kSearchedWords; ++index) {
    // The global scope is the executable's own, and lies in its link_map too.
    if (words[index + kInlineScopes] == kInlineScopes &&
        words[index + kInlineScopes + 1] == address_of(words + index) &&
        AddressRange{address_of(words), address_of(words + index)}.contains(words[index])) {
      first_scope_ = index;
      return;
    }
  }
}

bool LookupOrder::is_global_first(const LoadedObject& object) const {
  if (first_scope_ == 0) return false;
  const link_map* map = executable_;
  while (map != nullptr && map->l_ld != object.dynamic_section()) map = map->l_next;
  if (map == nullptr) return false;
  const uintptr_t global = words_of(executable_)[first_scope_];
  const uintptr_t* const scopes = words_of(map) + first_scope_;
  // After -Bsymbolic a scope of the object alone comes first. It has none of the object's imports.
  const uintptr_t symbolic = address_of(map) + (global - address_of(executable_)) + kScopeBytes;
  return scopes[scopes[0] == symbolic ? 1 : 0] == global;
}

}  // namespace heapbuddy
