#include "libheapbuddy/analysis/leaks/fragmentation.h"

#include <algorithm>
#include <array>
#include <optional>

#include "libheapbuddy/analysis/leaks/site_groups.h"
#include "libheapbuddy/analysis/run/memory_parts.h"
#include "libheapbuddy/model/replay.h"

namespace heapbuddy {
namespace {

constexpr uint64_t kMinFreeBytes = 32 << 20;
// The space must have lain unused for the last fifth of the run.
constexpr double kLatestFall = 0.8;

// SGen puts an object over this size into a section, and a smaller one into a block of objects of
// about its size. Neither is given back while one object is left in it.
constexpr double kLargeObjectBytes = 8000;
constexpr uint64_t kSectionBytes = 1 << 20;
constexpr uint64_t kBlockBytes = 16 << 10;

Cause holes(Shape shape, uint64_t free_bytes, uint64_t live_bytes, uint64_t since_us) {
  Cause cause;
  cause.kind = CauseKind::kFragmentation;
  cause.shape = shape;
  cause.finding = {.trend = Finding::Trend::kGrowing,
                   .start_time_us = static_cast<double>(since_us),
                   .stop_time_us = static_cast<double>(since_us)};
  cause.growth_bytes = free_bytes;
  cause.live_bytes = live_bytes;
  return cause;
}

// The size of the objects that made up most of the burst.
double size_of_dead(const std::vector<Counters>& at_peak, const std::vector<Counters>& now) {
  ContextId most = 0;
  const auto fall = [&](ContextId context) {
    return excess(at_peak[context].live_bytes, now[context].live_bytes);
  };
  for (ContextId context = 0; context < at_peak.size(); ++context) {
    most = fall(context) > fall(most) ? context : most;
  }
  return at_peak.empty() ? 0 : share_of(at_peak[most].live_bytes, at_peak[most].live_objects);
}

std::optional<Cause> find_heap_holes(const Profile& profile, const Charging& charging) {
  const MemorySample& sample = profile.resources.samples.back();
  const CollectionEntry* major = nullptr;
  const CollectionEntry* peak = nullptr;
  for (const CollectionEntry& one : profile.collections) {
    if (one.time_us > sample.time_us || one.deferred) continue;
    if (one.kind == CollectionKind::kMajor) major = &one;
    if (peak == nullptr || one.after.live_bytes > peak->after.live_bytes) peak = &one;
  }
  if (major == nullptr || peak->number >= major->number) return std::nullopt;
  const uint64_t live_bytes = major->after.live_bytes;
  const uint64_t free_bytes =
      excess(sample.parts.collector_bytes, std::max(sample.managed_bytes, live_bytes));
  if (free_bytes < std::max(kMinFreeBytes, 2 * live_bytes) ||
      peak->after.live_bytes < live_bytes + free_bytes / 2) {
    return std::nullopt;
  }

  const CollectionEntry* before = nullptr;
  const CollectionEntry* fall = nullptr;
  for (const CollectionEntry& one : profile.collections) {
    if (one.deferred || one.after.live_bytes > live_bytes + free_bytes / 8) continue;
    if (one.number < peak->number) before = &one;
    if (one.number > peak->number && fall == nullptr) fall = &one;
  }
  if (fall == nullptr ||
      share_of(fall->time_us, profile.resources.exit_us.value_or(profile.time_us)) > kLatestFall) {
    return std::nullopt;
  }

  std::array<std::vector<Counters>, 3> counters;  // before the burst, at its peak, and now
  counters.fill(std::vector<Counters>(profile.accountants.size()));
  replay(profile,
         std::array{(before != nullptr ? before : peak)->number, peak->number, major->number},
         [&](size_t index, const Profile& then) {
           for (ContextId context = 0;
                (index > 0 || before != nullptr) && context < then.accountants.size(); ++context) {
             counters[index][context] = then.counters(context);
           }
         });
  const double dead_size = size_of_dead(counters[1], counters[2]);
  const bool is_large = dead_size > kLargeObjectBytes;
  std::vector<SiteAmount> survivors;
  for (ContextId context = 0; context < counters[2].size(); ++context) {
    const Counters& now = counters[2][context];
    const double size = share_of(now.live_bytes, now.live_objects);
    const bool lies_among_dead =
        is_large ? size > kLargeObjectBytes && 2 * size < kSectionBytes
                 : size <= std::min(kLargeObjectBytes, 1.4 * dead_size) && size * 1.4 >= dead_size;
    if (lies_among_dead &&
        counters[1][context].allocated_objects > counters[0][context].allocated_objects &&
        now.live_objects > counters[0][context].live_objects) {
      survivors.push_back({context, {now.live_objects, now.live_bytes}});
    }
  }
  const SiteGrouper grouper(profile.symbols, charging);
  const std::vector<SiteGroup> groups = grouper.group(survivors);
  const auto most = std::ranges::max_element(
      groups, {}, [](const SiteGroup& group) { return group.amount.objects; });
  if (most == groups.end() ||
      most->amount.objects * (is_large ? kSectionBytes : kBlockBytes) < free_bytes / 3) {
    return std::nullopt;
  }

  Cause cause = holes(Shape::kHeapHoles, free_bytes, most->amount.bytes, fall->time_us);
  cause.type = profile.symbols.type_name(most->type);
  cause.objects = most->amount.objects;
  cause.site = most->sites.front().context;
  cause.sites = most->sites;
  cause.gc = major->number;
  return cause;
}

std::optional<Cause> find_malloc_holes(const Profile& profile) {
  const std::vector<MemoryParts> moments = memory_over_time(profile);
  const uint64_t free_bytes = moments.back().bytes_of(kMallocFreePart);
  const MemorySample& last = profile.resources.samples.back();
  if (free_bytes < kMinFreeBytes || free_bytes * 3 < last.parts.malloc_bytes * 2) {
    return std::nullopt;
  }
  size_t since = moments.size() - 1;
  while (since > 0 && moments[since - 1].bytes_of(kMallocFreePart) * 4 >= free_bytes * 3) --since;
  if (share_of(moments[since].time_us, profile.resources.exit_us.value_or(profile.time_us)) >
      kLatestFall) {
    return std::nullopt;
  }

  // Blocks that no hook saw look like free space too, but no recorded block was freed for them.
  const std::vector<ResourceUse>& sites = profile.resources.sites;
  uint64_t released_bytes = 0;
  uint64_t fallen_bytes = 0;
  for (const ResourceUse& site : sites) {
    if (site.resource != Resource::kBlock && site.resource != Resource::kRuntimeBlock) continue;
    released_bytes += site.counters.released_bytes;
    fallen_bytes += excess(site.peak_bytes, site.counters.live_bytes());
  }
  if (released_bytes < free_bytes / 2) return std::nullopt;

  // The site with the most blocks left keeps the space; without one, that of the burst is named.
  const auto burst = std::ranges::max_element(sites, {}, [](const ResourceUse& site) {
    return is_native_memory(site.resource) ? excess(site.peak_bytes, site.counters.live_bytes())
                                           : 0;
  });
  const auto left = std::ranges::max_element(sites, {}, [](const ResourceUse& site) {
    return site.resource == Resource::kBlock ? site.counters.live() : 0;
  });
  const bool is_kept =
      left->resource == Resource::kBlock && left->counters.live() * kSectionBytes >= free_bytes;
  if (!is_kept && fallen_bytes < free_bytes / 2) return std::nullopt;
  const auto named = is_kept ? left : burst;
  Cause cause =
      holes(Shape::kMallocHoles, free_bytes, named->counters.live_bytes(), moments[since].time_us);
  cause.type = "native blocks from " + profile.resources.libraries[named->library];
  cause.objects = named->counters.live();
  cause.stack = named->stack;
  cause.resource_sites = {static_cast<SiteId>(named - sites.begin())};
  cause.native_bytes = free_bytes;
  return cause;
}

}  // namespace

std::vector<Cause> find_fragmentation(const Profile& profile, const Charging& charging) {
  if (profile.resources.samples.empty()) return {};
  std::vector<Cause> causes;
  for (const std::optional<Cause>& cause :
       {find_heap_holes(profile, charging), find_malloc_holes(profile)}) {
    if (cause) causes.push_back(*cause);
  }
  return causes;
}

}  // namespace heapbuddy
