#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <optional>

#include "libheapbuddy/base/mapped_vector.h"
#include "libheapbuddy/format/resource_records.h"
#include "profiler/stacks/raw_unwinder.h"
#include "profiler/support/shared_map.h"

namespace heapbuddy {

constexpr TypeId kNoType = UINT32_MAX;

// A site whose frames have no names yet.
struct UnnamedSite {
  SiteId site;
  void* domain;  // the thread's AppDomain, or null
  RawStack stack;
};

// Gives ids to the places that acquire resources, and keeps their counters. All but take_unnamed()
// may run inside malloc and in a pause.
class SiteTable {
 public:
  struct Key {
    Resource resource;
    TypeId target_type;
    uint32_t code_version;
    uint32_t lasting_code_version;
    void* domain;
  };

  // Each resource has a site without frames, whose id is its own number.
  SiteTable();

  // Past the room for whole stacks, a new site has its stack shortened. Past the room for those
  // too, or if the lock is held for long, as by a suspended thread, it is the site without frames.
  SiteId site_of(const Key& key, const RawStack& stack, bool may_wait);

  void count_acquired(SiteId site, uint64_t count, uint64_t bytes, bool is_sample);
  void count_released(SiteId site, uint64_t count, uint64_t bytes, TypeId finalizer_type);

  size_t size() const { return size_.load(std::memory_order_acquire); }
  ResourceSite definition(SiteId site) const;
  // `added` has the totals so far.
  SiteChange read(SiteId site) const;

  bool has_unnamed() const { return has_unnamed_; }
  MappedVector<UnnamedSite> take_unnamed();

 private:
  struct Site {
    Resource resource;
    TypeId target_type;
    std::atomic<TypeId> finalizer_type;
    std::atomic<uint64_t> acquired, acquired_bytes, released, released_bytes, finalized,
        finalized_bytes, samples, peak_bytes;
  };

  // Nothing if the site is new and has no room, which is so from `max_sites` sites on.
  std::optional<SiteId> find_or_add(const Key& key, uint32_t version, const RawStack& stack,
                                    size_t max_sites, bool may_wait);
  SiteId add(Resource resource, TypeId target_type);

  Site* sites_;  // never moves, and is resident only where used
  std::atomic<size_t> size_{0};
  SharedMap ids_;  // by a hash of the key and the addresses
  std::timed_mutex lock_;
  MappedVector<UnnamedSite> unnamed_;
  std::atomic<bool> has_unnamed_{false};
};

}  // namespace heapbuddy
