#include "profiler/liveness/object_tracker.h"

#include <algorithm>

#include "profiler/liveness/sgen_header.h"

namespace heapbuddy {
namespace {

// Headers are read in the order of allocation, far enough ahead to hide a miss in the cache.
constexpr size_t kPrefetchDistance = 16;

void prefetch_ahead(const MappedVector<TrackedObject>& table, size_t index) {
  if (index + kPrefetchDistance < table.size()) {
    __builtin_prefetch(
        reinterpret_cast<const void*>(uintptr_t{table[index + kPrefetchDistance].address}));
  }
}

}  // namespace

inline std::optional<bool> ObjectTracker::read_mark(TrackedObject& object) {
  if (!trial_.is_worth_reading()) return std::nullopt;
  if (object.is_unsized && !SgenHeader(object.address).has_moved()) [[unlikely]] {
    finish_sizing(object);
  }
  const std::optional<bool> is_marked = marks_.is_marked(object.address, object.size());
  if (!is_marked.has_value()) [[unlikely]] {
    trial_.fail();
  }
  return is_marked;
}

void ObjectTracker::read_old(const WorldStopped& /*stopped*/, bool will_be_walked) {
  trial_.begin_major(will_be_walked);
  size_t kept = 0;
  for (size_t index = 0; index < old_.size(); ++index) {
    TrackedObject& object = old_[index];
    const std::optional<bool> is_marked = read_mark(object);
    // What is marked has stayed in place, so most headers, each a miss in the cache, go unread.
    if (!trial_.is_trusted() || is_marked != true) {
      prefetch_ahead(old_, index);
      if (const SgenHeader header(object.address); header.has_moved()) {
        if (is_marked == true) trial_.fail();
        follow_move(object, header.new_address());
      } else if (is_marked == true) {
        trial_.note_marked();
      } else if (trial_.is_trusted()) {
        ledger_.release(object);
        continue;
      } else {
        trial_.note_unmarked(object.address);
      }
    }
    if (kept++ != index) old_[kept - 1] = object;
  }
  old_.truncate(kept);
  old_.release_spare(kSpareBytes);
}

uint64_t ObjectTracker::read_young(const WorldStopped& /*stopped*/) {
  young_peak_bytes_ = std::max(young_peak_bytes_, young_.size_bytes());
  uint64_t promoted_bytes = 0;
  size_t kept = 0;
  for (size_t index = 0; index < young_.size(); ++index) {
    prefetch_ahead(young_, index);
    TrackedObject& object = young_[index];
    const SgenHeader header(object.address);
    if (header.has_moved()) {
      follow_move(object, header.new_address());
      if (!is_young(object.address)) {
        promoted_bytes += ledger_.represented(object) * object.size();
        old_.push_back(object);
        continue;
      }
    } else if (header.is_pinned()) {
      ledger_.trace(kTraceMoves, ObjectEventKind::kPinned, object);
    } else {
      ledger_.release(object);
      continue;
    }
    young_[kept++] = object;
  }
  young_.truncate(kept);
  return promoted_bytes;
}

bool ObjectTracker::was_all_seen(const WorldStopped& /*stopped*/, AddressSet& seen,
                                 bool old_may_have_died) const {
  const auto was_seen = [&](const TrackedObject& object) { return seen.contains(object.address); };
  return std::all_of(young_.begin(), young_.end(), was_seen) &&
         (old_may_have_died || std::all_of(old_.begin(), old_.end(), was_seen));
}

bool ObjectTracker::ask_if_young(uint64_t address) {
  if (!heap_.is_in_nursery(address)) return false;
  lowest_young_ = std::min(lowest_young_, address);
  highest_young_ = std::max(highest_young_, address);
  return true;
}

// The length is nearly always set by now. If not, its thread is between Mono's announcement and
// that store, and the next major collection looks again.
void ObjectTracker::read_size_again(TrackedObject& object) const {
  const uint64_t size = heap_.size_of_string(object.address);
  object.is_unsized = size == object.size();
  object.set_size(size);
}

void ObjectTracker::finish_sizing(TrackedObject& object) {
  const uint64_t size = heap_.size_of_string(object.address);
  if (size == object.size()) return;
  ledger_.enlarge(object, size);
  object.is_unsized = false;
}

void ObjectTracker::follow_move(TrackedObject& object, uint64_t new_address) {
  ledger_.trace(kTraceMoves, ObjectEventKind::kMoved, object, new_address);
  object.address = new_address;
}

}  // namespace heapbuddy
