#pragma once

#include <cstdint>
#include <span>

#include "libheapbuddy/base/mapped_vector.h"
#include "profiler/accounting/tracked_object.h"

namespace heapbuddy {

// The objects that only a major collection can free, at ten bytes each. They arrive nearly in order
// of birth, so neighbours share one record of theirs. The few that do not fit, such as samples and
// those of 64 kB or more, are kept whole. Safe in a pause.
class OldObjects {
 public:
  [[gnu::always_inline]] void push_back(const TrackedObject& object) {
    if (!Entry::holds(object)) [[unlikely]] {
      return whole_.push_back(object);
    }
    Cohort* latest = cohorts_.empty() ? nullptr : cohorts_.end() - 1;
    if (latest == nullptr || !latest->admits(object)) [[unlikely]] {
      latest = cohorts_.prepare(1);
      if (latest == nullptr) return;
      *latest = {object.birth_epoch, object.birth_step, 0};
      cohorts_.commit(1);
    }
    Entry* const entry = entries_.prepare(1);
    if (entry == nullptr) return;
    *entry = Entry(object);
    entries_.commit(1);
    ++latest->count;
  }

  // Drops those for which `keep(object)` is false. It may change an object's address, and the size
  // of one that `is_unsized`. `prefetches` has the objects' memory fetched ahead of it.
  // So has each drop, since the dead come in runs, and `keep` may have to read them.
  template <class Keep>
  void keep_if(bool prefetches, Keep keep) {
    Entry* kept = entries_.begin();
    const Entry* next = kept;
    const Entry* const end = entries_.end();
    bool has_dropped = false;
    Cohort* kept_cohort = cohorts_.begin();
    for (Cohort cohort : cohorts_) {
      const Entry* const first_kept = kept;
      for (const Entry* const last = next + cohort.count; next != last; ++next) {
        if ((prefetches || has_dropped) && end - next > kPrefetchDistance) {
          __builtin_prefetch(reinterpret_cast<const void*>(next[kPrefetchDistance].address()));
        }
        TrackedObject object = next->tracked(cohort);
        has_dropped = !keep(object);
        if (!has_dropped) *kept++ = next->at(object.address);
      }
      cohort.count = kept - first_kept;
      if (cohort.count != 0) *kept_cohort++ = cohort;
    }
    entries_.truncate(kept - entries_.begin());
    cohorts_.truncate(kept_cohort - cohorts_.begin());

    size_t kept_whole = 0;
    for (TrackedObject& object : whole_) {
      if (keep(object)) whole_[kept_whole++] = object;
    }
    whole_.truncate(kept_whole);
    entries_.release_spare(kSpareBytes);
    cohorts_.release_spare(kSpareBytes);
    whole_.release_spare(kSpareBytes);
  }

  template <class Visit>
  void for_each(Visit visit) const {
    const Entry* next = entries_.begin();
    for (const Cohort cohort : cohorts_) {
      for (const Entry* const last = next + cohort.count; next != last; ++next) {
        visit(next->tracked(cohort));
      }
    }
    for (const TrackedObject& object : whole_) visit(object);
  }

  size_t size() const { return entries_.size() + whole_.size(); }
  size_t size_bytes() const {
    return entries_.size_bytes() + cohorts_.size_bytes() + whole_.size_bytes();
  }
  bool failed() const { return entries_.failed() || cohorts_.failed() || whole_.failed(); }

 private:
  static constexpr size_t kSpareBytes = size_t{1} << 20;
  // How many entries ahead to prefetch: enough to hide a cache miss.
  static constexpr ptrdiff_t kPrefetchDistance = 16;

  // Consecutive entries that were born in the same step of the same epoch.
  struct Cohort {
    static constexpr unsigned kCountBits = 22;

    uint32_t birth_epoch;
    uint32_t birth_step : 32 - kCountBits;
    uint32_t count : kCountBits;

    bool admits(const TrackedObject& object) const {
      return birth_epoch == object.birth_epoch && birth_step == object.birth_step &&
             count != (1U << kCountBits) - 1;
    }
  };

  // From the low bits up: the address in words, the context and the size in words.
  class [[gnu::packed]] Entry {
   public:
    static bool holds(const TrackedObject& object) {
      return object.bytes < kWordBytes << kSizeBits && object.weight == 1 && !object.is_unsized;
    }

    explicit Entry(const TrackedObject& object)
        : low_(object.address / kWordBytes | uint64_t{object.context} << kAddressBits),
          high_(object.context >> kLowContextBits | object.bytes / kWordBytes << kHighContextBits) {
    }

    uint64_t address() const { return (low_ & kAddressMask) * kWordBytes; }

    Entry at(uint64_t address) const {
      Entry moved = *this;
      moved.low_ = (low_ & ~kAddressMask) | address / kWordBytes;
      return moved;
    }

    TrackedObject tracked(Cohort cohort) const {
      const uint64_t high = high_;
      return {address(),
              (high >> kHighContextBits) * kWordBytes,
              static_cast<ContextId>(low_ >> kAddressBits | high % (1U << kHighContextBits)
                                                                << kLowContextBits),
              1,
              false,
              static_cast<uint16_t>(cohort.birth_step),
              cohort.birth_epoch};
    }

   private:
    static constexpr unsigned kAddressBits = 45;  // Linux maps nothing above 2^48 unless asked to
    static constexpr uint64_t kAddressMask = (uint64_t{1} << kAddressBits) - 1;
    static constexpr unsigned kLowContextBits = 64 - kAddressBits;
    static constexpr unsigned kHighContextBits = kContextBits - kLowContextBits;
    static constexpr unsigned kSizeBits = 16 - kHighContextBits;

    uint64_t low_;
    uint16_t high_;
  };
  static_assert(sizeof(Entry) == 10);

  MappedVector<Entry> entries_;
  MappedVector<Cohort> cohorts_;
  MappedVector<TrackedObject> whole_;
};

}  // namespace heapbuddy
