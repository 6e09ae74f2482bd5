#pragma once

#include <cstdint>
#include <span>

#include "libheapbuddy/base/mapped_vector.h"
#include "profiler/accounting/accountant_table.h"
#include "profiler/accounting/birth_clock.h"
#include "profiler/accounting/tracked_object.h"

namespace heapbuddy {

// The small young objects that have not yet met a collection. Most die in their first, so they are
// counted by context and not one by one: the accountants hear of a context's total at birth, and of
// what the survivors leave of it at death. Safe in a pause.
class NewObjects {
 public:
  // Twice what a default nursery holds.
  static constexpr size_t kCapacity = size_t{1} << 19;

  NewObjects(AccountantTable& accountants, BirthClock& clock)
      : accountants_(accountants), clock_(clock) {}

  // Takes in `objects` up to the first that lies outside those bounds, or until it is full. Returns
  // how many. The accountants know of them after count().
  size_t add(std::span<const NewObject> objects, uint64_t region, uint64_t lowest_young,
             uint64_t highest_young);
  void count();

  // Empties it, within the epoch of its objects. Each for which `survives(object)` is false counts
  // as dead, and the others are the caller's to keep.
  template <class Survives>
  void drain(Survives survives) {
    count();
    const NewObject* next = objects_.begin();
    const NewObject* const end = objects_.end();
    for (const Cohort cohort : cohorts_) {
      for (const NewObject* const last = next + cohort.count; next != last; ++next) {
        if (end - next > kPrefetchDistance) {
          __builtin_prefetch(
              reinterpret_cast<const void*>(next[kPrefetchDistance].address(cohort.region)));
        }
        const NewObject entry = *next;
        TrackedObject object = tracked(entry, cohort);
        if (survives(object)) tallies_[entry.context()].held -= tally_of(entry);
      }
    }
    release_rest();
  }

  template <class Visit>
  void for_each(Visit visit) const {
    const NewObject* next = objects_.begin();
    for (const Cohort cohort : cohorts_) {
      for (const NewObject* const last = next + cohort.count; next != last; ++next) {
        visit(tracked(*next, cohort));
      }
    }
  }

  // Frees its memory.
  void release();

  size_t size() const { return objects_.size(); }
  bool is_full() const { return objects_.size() == kCapacity; }
  size_t memory_bytes() const { return peak_bytes_ + tallies_.size_bytes(); }
  bool failed() const {
    return objects_.failed() || cohorts_.failed() || tallies_.failed() || uncounted_.failed() ||
           held_.failed();
  }

 private:
  static constexpr ptrdiff_t kPrefetchDistance = 48;

  // Consecutive objects of one region that were born in the same step.
  struct Cohort {
    uint64_t region;
    uint32_t count;
    uint16_t birth_step;
  };

  // A tally has a number of objects in its high half, and their words in the low.
  static uint64_t tally_of(NewObject object) { return uint64_t{1} << 32 | object.size_in_words(); }
  static_assert(kCapacity * NewObject::kMaxWords <= UINT32_MAX);

  struct Tallies {
    uint64_t uncounted;
    uint64_t held;
  };

  TrackedObject tracked(NewObject entry, Cohort cohort) const {
    TrackedObject object = entry.tracked(cohort.region);
    object.birth_step = cohort.birth_step;
    object.birth_epoch = static_cast<uint32_t>(accountants_.epoch());
    return object;
  }

  void release_rest();

  AccountantTable& accountants_;
  BirthClock& clock_;
  MappedVector<NewObject> objects_;
  MappedVector<Cohort> cohorts_;
  MappedVector<Tallies> tallies_;  // by context
  // The contexts that have such a tally.
  MappedVector<ContextId> uncounted_;
  MappedVector<ContextId> held_;
  size_t peak_bytes_ = 0;
};

}  // namespace heapbuddy
