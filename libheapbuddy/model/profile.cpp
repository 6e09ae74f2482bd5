#include "libheapbuddy/model/profile.h"

#include <algorithm>

namespace heapbuddy {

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

}  // namespace heapbuddy
