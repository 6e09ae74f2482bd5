#include "profiler/support/address_set.h"

#include <algorithm>

namespace heapbuddy {

AddressSet::IndexEntry& AddressSet::entry_for(MappedVector<IndexEntry>& index, uint64_t region) {
  const size_t mask = index.size() - 1;
  size_t place = (region * 0x9e3779b97f4a7c15 >> 32) & mask;
  while (index[place].region != region && index[place].region != 0) place = (place + 1) & mask;
  return index[place];
}

bool AddressSet::select(uint64_t region, bool create) {
  if (create && bitmaps_.size() * 2 >= index_.size() && !grow_index()) return false;
  if (index_.empty()) return false;
  IndexEntry& entry = entry_for(index_, region);
  if (entry.region == 0) {
    absent_region_ = create ? UINT64_MAX : region;
    if (!create || !regions_.extend_to(bitmaps_.size() + 1) ||
        !bitmaps_.extend_to(bitmaps_.size() + 1)) {
      return false;
    }
    regions_[bitmaps_.size() - 1] = region;
    entry = {region, bitmaps_.size() - 1};
  }
  latest_region_ = region;
  latest_ = &bitmaps_[entry.bitmap];
  return true;
}

void AddressSet::number() {
  uint32_t count = 0;
  for (const Bitmap& bitmap : bitmaps_) {
    for (const uint64_t word : bitmap) {
      numbers_.push_back(count);
      count += std::popcount(word);
    }
  }
}

bool AddressSet::grow_index() {
  MappedVector<IndexEntry> larger;
  const bool has_memory =
      !index_.failed() && larger.extend_to(std::max<size_t>(1024, index_.size() * 4));
  if (has_memory) {
    for (const IndexEntry& entry : index_) {
      if (entry.region != 0) entry_for(larger, entry.region) = entry;
    }
  }
  // The swap also passes a failed allocation on to `index_`, where failed() sees it.
  if (!index_.failed()) index_.swap(larger);
  return has_memory;
}

}  // namespace heapbuddy
