#pragma once

#include <span>

#include "libheapbuddy/base/mapped_vector.h"
#include "profiler/accounting/ledger.h"
#include "profiler/liveness/address_set.h"
#include "profiler/liveness/mark_trial.h"
#include "profiler/liveness/sgen_marks.h"
#include "profiler/liveness/tracked_object.h"
#include "profiler/support/world_stopped.h"

namespace heapbuddy {

// What the tracker asks of the runtime. Both are safe in a pause and on any thread.
struct HeapQueries {
  bool (*is_in_nursery)(uint64_t address);
  // Aligned. It reads no metadata: Boehm may keep a string whose domain has been unloaded.
  uint64_t (*size_of_string)(uint64_t address);
};

// Every recorded object that has not been collected, in two flat arrays. A minor collection visits
// only the young one, so its cost follows the nursery and not the heap. Needs the Books' lock.
class ObjectTracker {
 public:
  ObjectTracker(Ledger& ledger, HeapQueries heap) : ledger_(ledger), heap_(heap) {}

  // Takes in an object that a thread has allocated.
  void adopt(const TrackedObject& allocated) {
    MappedVector<TrackedObject>& table = is_young(allocated.address) ? young_ : old_;
    TrackedObject* const object = table.prepare(1);
    if (object == nullptr) [[unlikely]] {
      return;
    }
    *object = allocated;
    object->birth_epoch = ledger_.epoch();
    table.commit(1);
    if (allocated.is_unsized) [[unlikely]] {
      read_size_again(*object);
    }
    ledger_.allocate(*object);
    ledger_.trace(kTraceAllocations, ObjectEventKind::kAllocated, *object);
  }

  // For a major collection, before read_young(): follows the old objects that SGen evacuated, and
  // buries the unmarked if the marks are trusted. If they are not, a census must follow.
  void read_old(const WorldStopped& stopped, bool will_be_walked);
  MarkTrial& marks() { return trial_; }

  // Follows SGen's moves and buries the nursery's dead, by the objects' headers. Returns the bytes
  // promoted.
  uint64_t read_young(const WorldStopped& stopped);

  // Buries every object for which `is_alive(address)` is false. This must follow each collection
  // that can free old objects, before their addresses are used again.
  template <class IsAlive>
  void bury_all_but(const WorldStopped& /*stopped*/, IsAlive is_alive) {
    for (MappedVector<TrackedObject>* table : {&young_, &old_}) {
      TrackedObject* kept = table->begin();
      for (TrackedObject object : *table) {
        if (!is_alive(object.address)) {
          ledger_.release(object);
          continue;
        }
        if (object.is_unsized) [[unlikely]] {
          finish_sizing(object);
        }
        *kept++ = object;
      }
      table->truncate(kept - table->begin());
    }
    old_.release_spare(kSpareBytes);
  }

  // Whether a walk of the heap bears the tables out: it saw all that was kept as young, and as old
  // too unless `old_may_have_died`.
  bool was_all_seen(const WorldStopped& stopped, AddressSet& seen, bool old_may_have_died) const;

  std::span<const TrackedObject> young() const { return young_.view(); }
  std::span<const TrackedObject> old() const { return old_.view(); }
  size_t size() const { return young_.size() + old_.size(); }
  bool failed() const { return young_.failed() || old_.failed(); }
  size_t memory_bytes() const { return young_peak_bytes_ + old_.size_bytes(); }

 private:
  static constexpr size_t kSpareBytes = size_t{1} << 20;

  // The nursery is one range, so whatever lies between two young addresses is young.
  bool is_young(uint64_t address) {
    return (address >= lowest_young_ && address <= highest_young_) || ask_if_young(address);
  }
  bool ask_if_young(uint64_t address);

  std::optional<bool> read_mark(TrackedObject& object);
  void read_size_again(TrackedObject& object) const;
  void finish_sizing(TrackedObject& object);
  void follow_move(TrackedObject& object, uint64_t new_address);

  Ledger& ledger_;
  HeapQueries heap_;
  SgenMarks marks_;
  MarkTrial trial_;
  MappedVector<TrackedObject> young_;
  MappedVector<TrackedObject> old_;
  uint64_t lowest_young_ = UINT64_MAX;
  uint64_t highest_young_ = 0;
  size_t young_peak_bytes_ = 0;
};

}  // namespace heapbuddy
