#include "profiler/native/site_table.h"

#include <sys/mman.h>

#include <chrono>
#include <mutex>
#include <new>
#include <optional>
#include <span>
#include <utility>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

using namespace std::chrono_literals;

constexpr auto kRelaxed = std::memory_order_relaxed;

// How many sites the table may have before it refuses a new one of some kind. Mono's own blocks
// have very many stacks, and must leave room for the program's.
struct Room {
  size_t whole;
  size_t shortened;
};
constexpr Room kRoomOfProgram = {kMaxResourceSites * 3 / 4, kMaxResourceSites};
constexpr Room kRoomOfRuntime = {kMaxResourceSites / 2, kMaxResourceSites * 13 / 16};

// Never zero.
uint64_t hash_of(const SiteTable::Key& key, uint32_t version, const RawStack& stack) {
  uint64_t hash = pair_key(static_cast<uint32_t>(key.resource) << 24 ^ version, key.target_type);
  for (const uintptr_t address : std::span(stack.addresses).first(stack.count)) {
    hash = (std::rotl(hash, 27) ^ address) * 0xbf58476d1ce4e5b9;
  }
  return hash != 0 ? hash : 1;
}

std::optional<uint64_t> unless_none(TypeId type) {
  return type == kNoType ? std::nullopt : std::optional<uint64_t>(type);
}

}  // namespace

SiteTable::SiteTable() {
  void* const memory = mmap(nullptr, kMaxResourceSites * sizeof(Site), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  sites_ = static_cast<Site*>(memory);
  while (size_ <= static_cast<size_t>(Resource::kLast)) add(static_cast<Resource>(size()), kNoType);
}

SiteId SiteTable::site_of(const Key& key, const RawStack& stack, bool may_wait) {
  const Room room = key.resource == Resource::kRuntimeBlock ? kRoomOfRuntime : kRoomOfProgram;
  std::optional<SiteId> site = find_or_add(key, key.code_version, stack, room.whole, may_wait);
  // The complement keeps a shortened stack apart from a whole one of the other version.
  if (!site) {
    site = find_or_add(key, ~key.lasting_code_version, stack.shortened(), room.shortened, may_wait);
  }
  return site.value_or(static_cast<SiteId>(key.resource));
}

std::optional<SiteId> SiteTable::find_or_add(const Key& key, uint32_t version,
                                             const RawStack& stack, size_t max_sites,
                                             bool may_wait) {
  const uint64_t hash = hash_of(key, version, stack);
  if (const uint64_t known = ids_.find(hash)) return known;
  if (size() >= max_sites) return std::nullopt;
  const std::unique_lock locked(lock_, may_wait ? 50ms : 0ms);
  if (!locked) return static_cast<SiteId>(key.resource);
  if (const uint64_t known = ids_.find(hash)) return known;
  if (size() >= max_sites) return std::nullopt;
  const SiteId site = add(key.resource, key.target_type);
  ids_.set(hash, site);
  unnamed_.push_back({site, key.domain, stack});
  has_unnamed_ = true;
  return site;
}

SiteId SiteTable::add(Resource resource, TypeId target_type) {
  Site& site = sites_[size()];
  site.resource = resource;
  site.target_type = target_type;
  site.finalizer_type = kNoType;
  return size_++;
}

void SiteTable::count_acquired(SiteId id, uint64_t count, uint64_t bytes, bool is_sample) {
  Site& site = sites_[id];
  if (is_sample) site.samples.fetch_add(1, kRelaxed);
  site.acquired += count;
  // In this order a race can only lower the peak.
  const uint64_t acquired = site.acquired_bytes += bytes;
  const uint64_t live = excess(acquired, site.released_bytes);
  for (uint64_t peak = site.peak_bytes.load(kRelaxed);
       live > peak && !site.peak_bytes.compare_exchange_weak(peak, live, kRelaxed);) {
  }
}

void SiteTable::count_released(SiteId id, uint64_t count, uint64_t bytes, TypeId finalizer_type) {
  Site& site = sites_[id];
  site.released += count;
  site.released_bytes += bytes;
  if (finalizer_type == kNoType) return;
  site.finalizer_type.store(finalizer_type, kRelaxed);
  site.finalized += count;
  site.finalized_bytes += bytes;
}

ResourceSite SiteTable::definition(SiteId site) const {
  return {sites_[site].resource, unless_none(sites_[site].target_type)};
}

// The counters are read against the order in which a block passes through them, so none is ahead of
// those before it.
SiteChange SiteTable::read(SiteId id) const {
  const Site& site = sites_[id];
  ResourceCounters totals;
  totals.finalized_bytes = site.finalized_bytes;
  totals.finalized = site.finalized;
  totals.released_bytes = site.released_bytes;
  totals.released = site.released;
  totals.acquired_bytes = site.acquired_bytes;
  totals.acquired = site.acquired;
  totals.samples = site.samples;
  return {id, totals, site.peak_bytes, 0, unless_none(site.finalizer_type)};
}

MappedVector<UnnamedSite> SiteTable::take_unnamed() {
  const std::lock_guard locked(lock_);
  has_unnamed_ = false;
  return std::exchange(unnamed_, {});
}

}  // namespace heapbuddy
