#include "libheapbuddy/analysis/leaks/causes/fragmentation.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <optional>
#include <utility>

#include "libheapbuddy/analysis/leaks/causes/site_groups.h"
#include "libheapbuddy/analysis/run/memory_parts.h"
#include "libheapbuddy/format/collector_traits.h"

namespace heapbuddy {
namespace {

constexpr uint64_t kMinFreeBytes = 32 << 20;
// The space must have lain unused for the last fifth of the run.
constexpr double kLatestFall = 0.8;

// SGen puts a large object into a section, and a smaller one into a block of objects of
// about its size. Neither is given back while one object is left in it.
constexpr uint64_t kSectionBytes = 1 << 20;
constexpr uint64_t kBlockBytes = 16 << 10;

Cause holes(Shape shape, uint64_t free_bytes, uint64_t live_bytes, uint64_t since_us) {
  Cause cause;
  cause.kind = CauseKind::kFragmentation;
  cause.shape = shape;
  cause.growth = {Trend::kGrowing, Pattern::kSteps, instant_of(since_us, 0),
                  instant_of(since_us, 0)};
  cause.growth_bytes = free_bytes;
  cause.live_bytes = live_bytes;
  return cause;
}

// The size of the objects that made up most of the burst.
double size_of_dead(const std::vector<Amount>& at_peak, const std::vector<Amount>& now) {
  ContextId most = 0;
  const auto fall = [&](ContextId context) {
    return excess(at_peak[context].bytes, now[context].bytes);
  };
  for (ContextId context = 0; context < at_peak.size(); ++context) {
    most = fall(context) > fall(most) ? context : most;
  }
  return at_peak.empty() ? 0 : share_of(at_peak[most].bytes, at_peak[most].objects);
}

// A moment at which the objects of each context are known without garbage.
struct Look {
  uint64_t gc;
  uint64_t time_us;
  uint64_t live_bytes;
  const IndexedCensus* census;  // null for a major collection
};

std::vector<Look> looks_until(const Run& run, std::span<const IndexedCensus> censuses,
                              uint64_t time_us) {
  std::vector<Look> looks;
  for (const CollectionEntry& one : run.profile.collections) {
    if (one.kind == CollectionKind::kMajor && !one.deferred) {
      looks.push_back({one.number, one.time_us, one.after.live_bytes, nullptr});
    }
  }
  for (const IndexedCensus& one : censuses) {
    looks.push_back({one.head.collection, one.head.time_us, one.head.reachable.bytes, &one});
  }
  std::erase_if(looks, [&](const Look& look) { return look.time_us > time_us; });
  std::ranges::stable_sort(looks, {}, &Look::gc);
  return looks;
}

std::vector<Amount> levels_by(const Run& run, uint64_t gc) {
  const LevelLog& log = run.history.contexts();
  const auto next = std::ranges::upper_bound(log.checkpoints(), gc, {}, &LevelLog::Checkpoint::gc);
  std::vector<Amount> levels;
  if (next != log.checkpoints().begin()) {
    levels = log.levels_at(next - log.checkpoints().begin() - 1);
  }
  levels.resize(run.symbols.context_count());
  return levels;
}

std::vector<Amount> levels_at(const Run& run, const Look& look) {
  if (look.census == nullptr) return levels_by(run, look.gc);
  std::vector<Amount> levels(run.symbols.context_count());
  for (const CensusOrigin& origin : look.census->origins) {
    if (origin.context && *origin.context < levels.size()) levels[*origin.context] += origin.amount;
  }
  return levels;
}

std::optional<Cause> find_heap_holes(const Run& run, std::span<const IndexedCensus> censuses) {
  const Profile& profile = run.profile;
  const MemorySample& sample = profile.resources.samples.back();
  const std::vector<Look> looks =
      looks_until(run, censuses, profile.resources.exit_us.value_or(profile.time_us));
  if (looks.empty()) return std::nullopt;
  const Look& last = looks.back();
  const auto peak = std::ranges::max_element(looks, {}, &Look::live_bytes);
  // What has been allocated since may be using the space again.
  const CollectionEntry* const then = profile.find_collection(last.gc);
  const uint64_t used_bytes =
      last.live_bytes + excess(sample.managed_bytes, then != nullptr ? then->after.live_bytes : 0);
  const uint64_t free_bytes = excess(sample.parts.collector_bytes, used_bytes);
  if (free_bytes < std::max(kMinFreeBytes, 2 * last.live_bytes) ||
      peak->live_bytes < last.live_bytes + free_bytes / 2) {
    return std::nullopt;
  }
  const auto is_low = [&](const Look& look) {
    return look.live_bytes <= last.live_bytes + free_bytes / 8;
  };
  const auto fall = std::find_if_not(looks.rbegin(), looks.rend(), is_low).base();
  const auto before = std::find_if(std::make_reverse_iterator(peak), looks.rend(), is_low);
  // The fall lies somewhere between two looks.
  if (share_of(std::midpoint((fall - 1)->time_us, fall->time_us),
               profile.resources.exit_us.value_or(profile.time_us)) > kLatestFall) {
    return std::nullopt;
  }

  const std::vector<Amount> at_peak = levels_by(run, peak->gc);
  const std::vector<Amount> at_end = levels_at(run, last);
  const std::vector<Amount> at_start =
      before != looks.rend() ? levels_at(run, *before) : std::vector<Amount>(at_end.size());
  const double dead_size = size_of_dead(at_peak, at_end);
  const bool is_large = dead_size > kMaxSmallObjectBytes;
  std::vector<SiteAmount> survivors;
  for (ContextId context = 0; context < at_end.size(); ++context) {
    const Amount& now = at_end[context];
    const double size = share_of(now.bytes, now.objects);
    const bool lies_among_dead =
        is_large ? size > kMaxSmallObjectBytes && 2 * size < kSectionBytes
                 : size <= std::min<double>(kMaxSmallObjectBytes, 1.4 * dead_size) &&
                       size * 1.4 >= dead_size;
    if (lies_among_dead &&
        std::min(at_peak[context].objects, now.objects) > at_start[context].objects) {
      survivors.push_back({context, now});
    }
  }
  const SiteGrouper grouper(profile.symbols, run.charging);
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
  cause.gc = last.gc;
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
  // The fall lies somewhere between two measurements.
  const uint64_t fall_us = std::midpoint(moments[excess(since, 1)].time_us, moments[since].time_us);
  if (share_of(fall_us, profile.resources.exit_us.value_or(profile.time_us)) > kLatestFall) {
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

std::vector<Cause> find_fragmentation(const Run& run, std::span<const IndexedCensus> censuses) {
  if (run.profile.resources.samples.empty()) return {};
  std::vector<Cause> causes;
  for (std::optional<Cause> cause :
       {find_heap_holes(run, censuses), find_malloc_holes(run.profile)}) {
    if (!cause) continue;
    const StackId stack = stack_of(*cause, run.symbols);
    cause->ids = {
        id_of(cause->kind, cause->type + names_of_method(run.symbols, run.own_frame(stack)))};
    cause->is_own = run.is_asked_for(stack);
    causes.push_back(std::move(*cause));
  }
  return causes;
}

}  // namespace heapbuddy
