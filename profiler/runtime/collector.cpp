#include "profiler/runtime/collector.h"

#include <mono/metadata/mono-gc.h>

#include <algorithm>

#include "profiler/runtime/private_api.h"

namespace heapbuddy {
namespace {

MonoObject* object_at(uint64_t address) { return reinterpret_cast<MonoObject*>(address); }

uint64_t sgen_total_less(uint64_t bytes) {
  const auto total = static_cast<uint64_t>(mono_gc_get_heap_size());
  return total - std::min(total, bytes);
}

}  // namespace

bool uses_boehm() { return mono_gc_max_generation() == 0; }

HeapQueries heap_queries() {
  HeapQueries queries{
      // A test of the address alone.
      [](uint64_t address) { return mono_gc_get_generation(object_at(address)) == 0; },
      [](uint64_t address) {
        const uint64_t letters = mono_string_length(reinterpret_cast<MonoString*>(address));
        return aligned_size(sizeof(MonoObject) + sizeof(int32_t) +
                            (letters + 1) * sizeof(char16_t));
      }};
  if (uses_boehm()) queries.is_in_nursery = [](uint64_t /*address*/) { return false; };
  return queries;
}

bool can_read_boehm_marks() { return GC_base != nullptr && GC_is_marked != nullptr; }

bool is_marked_by_boehm(uint64_t address) {
  // A block with no survivors has been released already, and has no marks to read.
  void* const object = object_at(address);
  return GC_base(object) == object && GC_is_marked(object) != 0;
}

void HeapSize::on_resize(uint64_t bytes) {
  latest_resize_ = bytes;
  if (!uses_boehm()) bookkeeping_ = std::max(kCardTableBytes, sgen_total_less(bytes));
}

uint64_t HeapSize::bytes() const {
  return uses_boehm() ? latest_resize_.load() : sgen_total_less(bookkeeping_);
}

}  // namespace heapbuddy
