#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "libheapbuddy/base/mapped_vector.h"
#include "libheapbuddy/format/age_bands.h"
#include "profiler/accounting/accountant_table.h"
#include "profiler/accounting/birth_clock.h"
#include "profiler/accounting/managed_heap.h"
#include "profiler/accounting/new_objects.h"
#include "profiler/accounting/old_objects.h"
#include "profiler/accounting/packed_objects.h"
#include "profiler/accounting/tracked_object.h"
#include "profiler/support/world_stopped.h"

namespace heapbuddy {

// What a collection did with an object.
struct Survival {
  enum class Kind : uint8_t {
    kDead,
    kMoved,
    kPinned,    // it stays young, where it is
    kPromoted,  // it is old now, where it is
    kUnchanged,
  };

  Kind kind;
  uint64_t new_address = 0;
};

// Every recorded object that has not been collected, as young or old. A minor collection visits
// only the young, so its cost follows the nursery and not the heap. The collector supplies each
// object's Survival. Needs the Accounting's lock.
class ObjectTracker {
 public:
  ObjectTracker(AccountantTable& accountants, const ManagedHeap& heap)
      : accountants_(accountants), heap_(heap) {}

  // These take in what a thread has allocated. The accountants know of it all after count().
  void add(TrackedObject object);
  void add(std::span<const NewObject> objects, uint64_t region);
  void count() { new_.count(); }

  // Applies `survival_of(object)` to each young object, and returns the bytes promoted.
  template <class SurvivalOf>
  uint64_t update_young(const WorldStopped& /*stopped*/, SurvivalOf survival_of) {
    uint64_t promoted_bytes = 0;
    // Promotes a survivor, unless it stays young.
    const auto stays_young = [&](const Survival& survival, TrackedObject& object)
        __attribute__((always_inline)) {
      follow(survival, object);
      const bool is_promoted =
          survival.kind == Survival::Kind::kPromoted ||
          (survival.kind == Survival::Kind::kMoved && !is_young(object.address));
      if (!is_promoted) return true;
      promoted_bytes += object.weighted_bytes();
      old_.push_back(object);
      return false;
    };
    const auto is_kept = [&](TrackedObject& object) {
      const Survival survival = survival_of(object);
      if (survival.kind != Survival::Kind::kDead) return stays_young(survival, object);
      accountants_.release(object);
      return false;
    };
    young_peak_bytes_ = std::max(young_peak_bytes_, young_.size_bytes());
    size_t kept = 0;
    for (TrackedObject& object : young_) {
      if (is_kept(object)) young_[kept++] = object;
    }
    young_.truncate(kept);
    packed_young_.drain([&](TrackedObject& object) {
      if (is_kept(object)) young_.push_back(object);
    });
    new_.drain([&](TrackedObject & object) __attribute__((always_inline)) {
      const Survival survival = survival_of(object);
      if (survival.kind == Survival::Kind::kDead) return false;
      if (stays_young(survival, object)) young_.push_back(object);
      return true;
    });
    return promoted_bytes;
  }

  // Applies `survival_of(object)` to each old object. This must follow each collection that can
  // free them, before their addresses are used again. `reads_objects` has their memory prefetched.
  template <class SurvivalOf>
  void update_old(const WorldStopped& /*stopped*/, bool reads_objects, SurvivalOf survival_of) {
    old_.keep_if(
        reads_objects, [&](TrackedObject & object) __attribute__((always_inline)) {
          const Survival survival = survival_of(object);
          if (survival.kind == Survival::Kind::kDead) {
            accountants_.release(object);
            return false;
          }
          follow(survival, object);
          return true;
        });
  }

  // For an object that `is_unsized` and whose memory can be read.
  void finish_sizing(TrackedObject& object);

  // After update_young(), these two hold every object.
  std::span<const TrackedObject> young() const { return young_.view(); }
  const OldObjects& old() const { return old_; }

  // Calls `visit(object, age_band)` for every object. `allocated_bytes` is the run's total.
  template <class Visit>
  void for_each(uint64_t allocated_bytes, Visit visit) const {
    uint64_t latest_birth = UINT64_MAX;
    uint8_t age_band = 0;
    const auto visit_with_band = [&](const TrackedObject& object) {
      const uint64_t birth = uint64_t{object.birth_epoch} << 32 | object.birth_step;
      if (std::exchange(latest_birth, birth) != birth) {
        age_band = age_band_of(clock_.allocated_bytes_at(object), allocated_bytes);
      }
      visit(object, age_band);
    };
    old_.for_each(visit_with_band);
    for (const TrackedObject& object : young_) visit_with_band(object);
    packed_young_.for_each(visit_with_band);
    new_.for_each(visit_with_band);
  }

  // Call it after each collection's update_young(), with the run's total.
  void start_epoch(uint64_t allocated_bytes) { clock_.start_epoch(allocated_bytes); }

  // Forgets every object, once recording has stopped.
  void release();

  size_t size() const { return new_.size() + young_.size() + packed_young_.size() + old_.size(); }
  bool failed() const {
    return new_.failed() || young_.failed() || packed_young_.failed() || old_.failed();
  }
  size_t memory_bytes() const {
    return new_.memory_bytes() + std::max(young_peak_bytes_, young_.size_bytes()) +
           packed_young_.size_bytes() + old_.size_bytes();
  }

 private:
  // For an object that has survived.
  [[gnu::always_inline]] void follow(const Survival& survival, TrackedObject& object) {
    if (survival.kind == Survival::Kind::kMoved) {
      accountants_.trace(kTraceMoves, ObjectEventKind::kMoved, object, survival.new_address);
      object.address = survival.new_address;
    } else if (survival.kind == Survival::Kind::kPinned) {
      accountants_.trace(kTraceMoves, ObjectEventKind::kPinned, object);
    }
    if (object.is_unsized) [[unlikely]] {
      finish_sizing(object);
    }
  }

  // The nursery is one range, so whatever lies between two young addresses is young, and
  // whatever lies beyond an old one is old.
  bool is_young(uint64_t address) {
    if (address >= lowest_young_ && address <= highest_young_) return true;
    return address > old_below_ && address < old_above_ && ask_if_young(address);
  }
  bool ask_if_young(uint64_t address);

  void read_size_again(TrackedObject& object) const;

  AccountantTable& accountants_;
  const ManagedHeap& heap_;
  BirthClock clock_;
  // A young object is in one of three. Only a large nursery overflows into the last.
  NewObjects new_{accountants_, clock_};
  MappedVector<TrackedObject> young_;
  PackedObjects packed_young_;
  OldObjects old_;
  uint64_t lowest_young_ = UINT64_MAX;
  uint64_t highest_young_ = 0;
  uint64_t old_below_ = 0;
  uint64_t old_above_ = UINT64_MAX;
  size_t young_peak_bytes_ = 0;
};

}  // namespace heapbuddy
