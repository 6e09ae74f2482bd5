#include "profiler/native/mapping_table.h"

#include <unistd.h>

#include <utility>

namespace heapbuddy {

void MappingTable::apply(const MappingEvent& event) {
  const uintptr_t page = getpagesize();
  const uintptr_t start = event.start / page * page;
  const uintptr_t end = (event.start + event.bytes + page - 1) / page * page;
  const bool was_known = erase(start, end, event.finalizer_type);
  if (event.owner == MappingOwner::kNone) {
    if (was_known && event.ticket != 0) moving_.insert(event.ticket);
    return;
  }
  if (start >= end || (event.ticket != 0 && moving_.erase(event.ticket) == 0)) return;
  mappings_[start] = {end, event.owner, event.site, true};
  if (event.owner == MappingOwner::kLibrary) {
    sites_.count_acquired(event.site, 1, end - start, false);
  }
}

bool MappingTable::erase(uintptr_t start, uintptr_t end, TypeId finalizer_type) {
  if (start >= end) return false;
  split_at(start);
  const bool has_tail = split_at(end);
  bool was_known = false;
  for (auto one = mappings_.lower_bound(start); one != mappings_.end() && one->first < end;
       one = mappings_.erase(one)) {
    was_known = true;
    Mapping& mapping = one->second;
    if (has_tail && mapping.end == end) {
      mappings_.at(end).is_counted = std::exchange(mapping.is_counted, false);
    }
    if (mapping.owner == MappingOwner::kLibrary) {
      sites_.count_released(mapping.site, mapping.is_counted ? 1 : 0, mapping.end - one->first,
                            finalizer_type);
    }
  }
  return was_known;
}

bool MappingTable::split_at(uintptr_t address) {
  const auto next = mappings_.lower_bound(address);
  if (next == mappings_.begin()) return false;
  Mapping& before = std::prev(next)->second;
  if (before.end <= address) return false;
  mappings_[address] = {std::exchange(before.end, address), before.owner, before.site, false};
  return true;
}

}  // namespace heapbuddy
