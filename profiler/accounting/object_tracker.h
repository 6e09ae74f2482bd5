#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "libheapbuddy/base/mapped_vector.h"
#include "libheapbuddy/format/age_bands.h"
#include "profiler/accounting/accountant_table.h"
#include "profiler/accounting/birth_clock.h"
#include "profiler/accounting/managed_heap.h"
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

  // Takes in an object that a thread has allocated.
  void add(const TrackedObject& allocated) {
    const bool is_in_nursery = is_young(allocated.address);
    if (is_in_nursery && young_.size() >= kMaxUnpacked) [[unlikely]] {
      pack_young();
    }
    MappedVector<TrackedObject>& table = is_in_nursery ? young_ : old_;
    TrackedObject* const object = table.prepare(1);
    if (object == nullptr) [[unlikely]] {
      return;
    }
    *object = allocated;
    object->birth_epoch = accountants_.epoch();
    table.commit(1);
    if (allocated.is_unsized) [[unlikely]] {
      read_size_again(*object);
    }
    object->birth_step = clock_.stamp(accountants_.allocate(*object));
    accountants_.trace(kTraceAllocations, ObjectEventKind::kAllocated, *object);
  }

  // Applies `survival_of(object)` to each young object, and returns the bytes promoted.
  template <class SurvivalOf>
  uint64_t update_young(const WorldStopped& /*stopped*/, SurvivalOf survival_of) {
    uint64_t promoted_bytes = 0;
    const auto stays_young = [&](TrackedObject & object) __attribute__((always_inline)) {
      const Survival survival = survival_of(object);
      if (!apply(survival, object)) return false;
      const bool is_promoted =
          survival.kind == Survival::Kind::kPromoted ||
          (survival.kind == Survival::Kind::kMoved && !is_young(object.address));
      if (!is_promoted) return true;
      promoted_bytes += accountants_.represented(object) * object.size();
      old_.push_back(object);
      return false;
    };
    young_peak_bytes_ = std::max(young_peak_bytes_, young_.size_bytes());
    keep_if(young_, true, stays_young);
    packed_young_.drain([&](TrackedObject& object) {
      if (stays_young(object)) young_.push_back(object);
    });
    return promoted_bytes;
  }

  // Applies `survival_of(object)` to each old object. This must follow each collection that can
  // free them, before their addresses are used again. `reads_objects` has their memory prefetched.
  template <class SurvivalOf>
  void update_old(const WorldStopped& /*stopped*/, bool reads_objects, SurvivalOf survival_of) {
    keep_if(
        old_, reads_objects, [&](TrackedObject & object) __attribute__((always_inline)) {
          return apply(survival_of(object), object);
        });
    old_.release_spare(kSpareBytes);
  }

  // For an object that `is_unsized` and whose memory can be read.
  void finish_sizing(TrackedObject& object);

  // After update_young(), these two hold every object.
  std::span<const TrackedObject> young() const { return young_.view(); }
  std::span<const TrackedObject> old() const { return old_.view(); }

  // Calls `visit(object, age_band)` for each of those. `allocated_bytes` is the run's total.
  template <class Visit>
  void for_each_survivor(const WorldStopped& /*stopped*/, uint64_t allocated_bytes,
                         Visit visit) const {
    uint64_t latest_birth = UINT64_MAX;
    uint8_t age_band = 0;
    for (const std::span<const TrackedObject> objects : {old(), young()}) {
      for (const TrackedObject& object : objects) {
        const uint64_t birth = uint64_t{object.birth_epoch} << 32 | object.birth_step;
        if (std::exchange(latest_birth, birth) != birth) {
          age_band = age_band_of(clock_.allocated_bytes_at(object), allocated_bytes);
        }
        visit(object, age_band);
      }
    }
  }

  // Call it after each collection, with the run's total.
  void start_epoch(uint64_t allocated_bytes) { clock_.start_epoch(allocated_bytes); }

  // Forgets every object, once recording has stopped.
  void release();

  size_t size() const { return young_.size() + packed_young_.size() + old_.size(); }
  bool failed() const { return young_.failed() || packed_young_.failed() || old_.failed(); }
  size_t memory_bytes() const {
    return std::max(young_peak_bytes_, young_.size_bytes()) + packed_young_.size_bytes() +
           old_.size_bytes();
  }

 private:
  static constexpr size_t kSpareBytes = size_t{1} << 20;
  // Young objects past this count are packed. It is twice what a default nursery holds, so only
  // larger nurseries pay for packing.
  static constexpr size_t kMaxUnpacked = size_t{1} << 19;
  // How many entries ahead to prefetch: enough to hide a cache miss.
  static constexpr size_t kPrefetchDistance = 16;

  template <class Keep>
  static void keep_if(MappedVector<TrackedObject>& table, bool prefetches, Keep keep) {
    size_t kept = 0;
    for (size_t index = 0; index < table.size(); ++index) {
      if (prefetches && index + kPrefetchDistance < table.size()) {
        __builtin_prefetch(
            reinterpret_cast<const void*>(uintptr_t{table[index + kPrefetchDistance].address}));
      }
      if (keep(table[index]) && kept++ != index) table[kept - 1] = table[index];
    }
    table.truncate(kept);
  }

  // False if the object is gone.
  [[gnu::always_inline]] bool apply(const Survival& survival, TrackedObject& object) {
    if (survival.kind == Survival::Kind::kDead) {
      accountants_.release(object);
      return false;
    }
    if (survival.kind == Survival::Kind::kMoved) {
      accountants_.trace(kTraceMoves, ObjectEventKind::kMoved, object, survival.new_address);
      object.address = survival.new_address;
    } else if (survival.kind == Survival::Kind::kPinned) {
      accountants_.trace(kTraceMoves, ObjectEventKind::kPinned, object);
    }
    if (object.is_unsized) [[unlikely]] {
      finish_sizing(object);
    }
    return true;
  }

  // The nursery is one range, so whatever lies between two young addresses is young.
  bool is_young(uint64_t address) {
    return (address >= lowest_young_ && address <= highest_young_) || ask_if_young(address);
  }
  bool ask_if_young(uint64_t address);

  void pack_young();
  void read_size_again(TrackedObject& object) const;

  AccountantTable& accountants_;
  const ManagedHeap& heap_;
  MappedVector<TrackedObject> young_;
  MappedVector<TrackedObject> old_;
  uint64_t lowest_young_ = UINT64_MAX;
  uint64_t highest_young_ = 0;
  size_t young_peak_bytes_ = 0;
  PackedObjects packed_young_;
  BirthClock clock_;
};

}  // namespace heapbuddy
