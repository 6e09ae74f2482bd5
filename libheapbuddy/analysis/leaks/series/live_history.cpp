#include "libheapbuddy/analysis/leaks/series/live_history.h"

#include <utility>

namespace heapbuddy {
namespace {

constexpr size_t kSurvivorListsKept = 4;

}  // namespace

void LiveHistory::on_change(const Profile& /*profile*/, const ContextChange& change) {
  contexts_.add(change.context, {change.difference.live_objects, change.difference.live_bytes});
}

void LiveHistory::on_survivors(const Profile& /*profile*/, const Survivors& survivors) {
  survivors_.push_back(survivors);
}

void LiveHistory::on_collection(const Profile& /*profile*/, const Collection& collection) {
  const Instant at = instant_of(collection.time_us, collection.after.allocated_bytes);
  if (!survivors_.empty()) {
    if (survivor_lists_.size() == kSurvivorListsKept) survivor_lists_.pop_front();
    survivor_lists_.push_back({collection.number, at, std::exchange(survivors_, {})});
  }
  if (collection.deferred) return;
  const bool is_major = collection.kind == CollectionKind::kMajor;
  const uint64_t allocated_bytes = collection.after.allocated_bytes;
  if (is_major) {
    if (std::exchange(allocated_by_major_, allocated_bytes) == allocated_bytes) return;
    ++majors_;
  }
  contexts_.add_checkpoint(at, collection.number, is_major);
}

void LiveHistory::on_site_change(const Profile& profile, const SiteChange& change) {
  const ResourceCounters& added = change.added;
  resources_.add(change.site,
                 {added.acquired - added.released, added.acquired_bytes - added.released_bytes});
  const Resource resource = profile.resources.sites[change.site].resource;
  if (resource == Resource::kBlock || resource == Resource::kMapping) {
    native_allocations_ += static_cast<double>(added.acquired);
  }
}

void LiveHistory::on_resource_reading(const Profile& profile, const ResourceReading& reading) {
  Instant at = instant_of(reading.time_us, profile.usage.allocated_bytes);
  at.allocations = native_allocations_;
  resources_.add_checkpoint(at, 0, true);
}

}  // namespace heapbuddy
