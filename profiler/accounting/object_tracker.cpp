#include "profiler/accounting/object_tracker.h"

#include <algorithm>

namespace heapbuddy {

void ObjectTracker::add(TrackedObject object) {
  object.birth_epoch = accountants_.epoch();
  if (object.is_unsized) read_size_again(object);
  accountants_.allocate(object);
  object.birth_step = clock_.stamp(object.weighted_bytes());
  accountants_.trace(kTraceAllocations, ObjectEventKind::kAllocated, object);
  if (!is_young(object.address)) return old_.push_back(object);
  constexpr size_t kMaxUnpacked = size_t{1} << 18;
  young_.size() < kMaxUnpacked ? young_.push_back(object) : packed_young_.push_back(object);
}

void ObjectTracker::add(std::span<const NewObject> objects, uint64_t region) {
  while (!objects.empty()) {
    if (new_.is_full()) {
      new_.drain([&](const TrackedObject& object) {
        packed_young_.push_back(object);
        return true;
      });
    }
    // The nursery's known bounds grow by a stride, or each object of its first filling would end a
    // batch.
    constexpr uint64_t kStrideBytes = 32 << 10;
    const uint64_t address = objects.front().address(region);
    const bool is_plain = !accountants_.is_tracing() && is_young(address);
    if (is_plain) is_young(address + kStrideBytes);
    const size_t count = is_plain ? new_.add(objects, region, lowest_young_, highest_young_) : 0;
    if (count == 0) add(objects.front().tracked(region));
    objects = objects.subspan(std::max<size_t>(count, 1));
  }
}

void ObjectTracker::release() {
  new_.release();
  young_ = {};
  old_ = {};
  packed_young_ = {};
}

bool ObjectTracker::ask_if_young(uint64_t address) {
  if (!heap_.is_in_nursery(address)) {
    if (lowest_young_ > highest_young_) return false;
    (address < lowest_young_ ? old_below_ : old_above_) = address;
    return false;
  }
  lowest_young_ = std::min(lowest_young_, address);
  highest_young_ = std::max(highest_young_, address);
  return true;
}

// Reads the size of a string that was announced before its length was set. If the length is still
// 0, its thread has not yet stored it, and the next collection that finds the string alive reads it
// again.
void ObjectTracker::read_size_again(TrackedObject& object) const {
  const uint64_t size = heap_.size_of_string(object.address);
  object.is_unsized = size == object.size();
  object.bytes = size;
}

void ObjectTracker::finish_sizing(TrackedObject& object) {
  const uint64_t size = heap_.size_of_string(object.address);
  if (size == object.size()) return;
  accountants_.enlarge(object, size);
  object.is_unsized = false;
}

}  // namespace heapbuddy
