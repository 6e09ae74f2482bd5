#include "libheapbuddy/model/profile.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/format/limits.h"

#include <algorithm>

namespace heapbuddy {

void RunTotals::add(const Collection& sum, uint64_t count) {
  collections[static_cast<size_t>(sum.kind)] += count;
  pause_ns[static_cast<size_t>(sum.kind)] += sum.pause_ns;
}

void RunTotals::subtract_collections(const RunTotals& earlier) {
  for (size_t kind = 0; kind < collections.size(); ++kind) {
    collections[kind] -= earlier.collections[kind];
    pause_ns[kind] -= earlier.pause_ns[kind];
  }
  listed -= earlier.listed;
  deferred -= earlier.deferred;
}

uint64_t Profile::lost_collections() const {
  return collections.empty()
             ? 0
             : excess(collections.back().number + 1 - first_collection(), totals.all_collections());
}

const CollectionEntry* Profile::find_collection(uint64_t number) const {
  const auto found = std::partition_point(
      collections.begin(), collections.end(),
      [&](const Collection& collection) { return collection.number < number; });
  return found != collections.end() && found->number == number ? &*found : nullptr;
}

const CollectionEntry* Profile::peak_collection() const {
  const auto peak = std::max_element(collections.begin(), collections.end(),
                                     [](const Collection& one, const Collection& other) {
                                       return one.after.live_bytes < other.after.live_bytes;
                                     });
  return peak == collections.end() ? nullptr : &*peak;
}

Census Profile::unpack(const PackedCensus& packed) const {
  try {
    Census census(packed);
    for (const CensusOrigin& origin : census.origins) {
      if (origin.context) require_defined("context", *origin.context, symbols.context_count());
    }
    return census;
  } catch (const FormatError& error) {
    throw Error(path + ": a holder census is damaged: " + error.what());
  }
}

bool Profile::peaks_at_end() const {
  const Collection* const peak = peak_collection();
  return peak == nullptr || usage.live_bytes > peak->after.live_bytes;
}

bool Profile::live_includes_garbage() const {
  if (heap == Heap::kNative) return false;
  if (window && window->is_subtracted) return window->has_garbage;
  if (format.liveness == Liveness::kAtHeapshots) return false;
  return !format.has_kinds || collections.empty() || !collections.back().leaves_no_garbage() ||
         usage.allocated_objects > collections.back().after.allocated_objects;
}

}  // namespace heapbuddy
