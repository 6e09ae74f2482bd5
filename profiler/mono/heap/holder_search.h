#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/format/dump_records.h"

// What holds one object, for Heap.AssertCollected.
namespace heapbuddy {

struct HolderPath {
  std::string text;  // as `why` has it
  RootKind kind = RootKind::kRuntime;
  bool is_own_static = false;
  // The rest is for a stack, whose slot may be stale.
  uint64_t thread = 0;       // 0 for the calling one
  uint64_t type_handle = 0;  // of the object in the slot; 0 if that is of another AppDomain
  bool is_direct = false;    // that object is the target
};

struct Holders {
  std::string type;  // the target's
  std::optional<ContextId> context;
  // The shortest path from a root that is no stack. Without any, one for each thread and class of
  // object by which a stack leads to the target.
  std::vector<HolderPath> paths;
};

// Collects, and traces the heap in that pause. `anchor` points into a pinned object whose one
// reference is to the target; objects of that class do not count as holders. On a thread that may
// use Mono. Throws an Error.
Holders find_holders(uintptr_t anchor);

}  // namespace heapbuddy
