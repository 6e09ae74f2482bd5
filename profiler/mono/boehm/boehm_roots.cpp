#include "profiler/mono/boehm/boehm_roots.h"

#include <algorithm>

#include "profiler/mono/heap/traced_heap.h"

namespace heapbuddy {
namespace {

uint64_t base_of(uint64_t address) {
  return address_of(mono.GC_base(reinterpret_cast<void*>(address)));
}

}  // namespace

// A block with no survivors has been released already, and has no marks to read.
bool is_marked(uint64_t address) {
  return base_of(address) == address && mono.GC_is_marked(reinterpret_cast<void*>(address)) != 0;
}

// A thread may have been stopped before it gave a new array or string its length.
bool BoehmRoots::has_object(uint64_t address, uint64_t bytes) const {
  return is_marked(address) && base_of(address + bytes - 1) == address;
}

// Only a stack's words may point into the middle of an object. Its outer frames come first, as they
// are the likelier owners of what several frames share.
void BoehmRoots::find_roots(const RootRegistry::Locked& ranges, TracedHeap& heap) const {
  for (const auto& [start, range] : ranges.all()) {
    const bool is_stack = range.kind == RootKind::kStack;
    const uint64_t end = (start + range.bytes) / kWordBytes * kWordBytes;
    const auto depth = std::ranges::lower_bound(stack_depths_, start);
    const bool is_own = address_of(this) - start < range.bytes;
    const uint64_t first = aligned_size(!is_stack                      ? start
                                        : is_own                       ? address_of(this + 1)
                                        : depth != stack_depths_.end() ? *depth
                                                                       : end);
    if (first >= end || !heap.pages().contains(first, end - first)) continue;
    for (uint64_t offset = 0; offset < end - first; offset += kWordBytes) {
      const uint64_t slot = is_stack ? end - kWordBytes - offset : first + offset;
      const uint64_t object = base_of(read_at(slot));
      if (object != 0 && (is_stack || object == read_at(slot))) heap.add_root(slot, object);
    }
  }
}

}  // namespace heapbuddy
