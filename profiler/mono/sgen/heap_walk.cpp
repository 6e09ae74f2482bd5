#include "profiler/mono/sgen/heap_walk.h"

#include <csetjmp>

#include "profiler/mono/api.h"

namespace heapbuddy {
namespace {

// An object with many references comes again, with a size of 0.
int visit_object(MonoObject* object, MonoClass* /*type*/, uintptr_t size, uintptr_t /*count*/,
                 MonoObject** /*references*/, uintptr_t* /*offsets*/, void* seen) {
  if (size != 0) static_cast<AddressSet*>(seen)->insert(reinterpret_cast<uintptr_t>(object));
  return 0;
}

struct NurseryWalk {
  AddressSet& seen;
  jmp_buf end;
};

// The nursery comes first. Mono ignores the callback's result, but holds no lock around it, so the
// walk can be left by a jump.
int visit_young_object(MonoObject* object, MonoClass* /*type*/, uintptr_t size, uintptr_t /*count*/,
                       MonoObject** /*references*/, uintptr_t* /*offsets*/, void* data) {
  NurseryWalk& walk = *static_cast<NurseryWalk*>(data);
  if (mono.gc_get_generation(object) != 0) _longjmp(walk.end, 1);
  if (size != 0) walk.seen.insert(reinterpret_cast<uintptr_t>(object));
  return 0;
}

[[gnu::noinline]] void add_young_objects(AddressSet& seen) {
  NurseryWalk walk{seen, {}};
  if (_setjmp(walk.end) == 0) mono.gc_walk_heap(0, visit_young_object, &walk);
}

}  // namespace

AddressSet walk_heap(const WorldStopped& /*stopped*/) {
  AddressSet seen;
  mono.gc_walk_heap(0, visit_object, &seen);
  return seen;
}

AddressSet walk_nursery(const WorldStopped& /*stopped*/) {
  AddressSet seen;
  add_young_objects(seen);
  return seen;
}

}  // namespace heapbuddy
