#include "profiler/accounting/object_tracker.h"

#include <algorithm>

namespace heapbuddy {

void ObjectTracker::release() {
  young_ = {};
  old_ = {};
  packed_young_ = {};
}

bool ObjectTracker::ask_if_young(uint64_t address) {
  if (!heap_.is_in_nursery(address)) return false;
  lowest_young_ = std::min(lowest_young_, address);
  highest_young_ = std::max(highest_young_, address);
  return true;
}

void ObjectTracker::pack_young() {
  young_peak_bytes_ = std::max(young_peak_bytes_, young_.size_bytes());
  for (const TrackedObject& object : young_) packed_young_.push_back(object);
  young_.clear();
}

// Reads the size of a string that was announced before its length was set. If the length is still
// 0, its thread has not yet stored it, and the next collection that finds the string alive reads it
// again.
void ObjectTracker::read_size_again(TrackedObject& object) const {
  const uint64_t size = heap_.size_of_string(object.address);
  object.is_unsized = size == object.size();
  object.set_size(size);
}

void ObjectTracker::finish_sizing(TrackedObject& object) {
  const uint64_t size = heap_.size_of_string(object.address);
  if (size == object.size()) return;
  accountants_.enlarge(object, size);
  object.is_unsized = false;
}

}  // namespace heapbuddy
