#include "libheapbuddy/analysis/leaks/causes/resource_search.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxGroups = 300;
constexpr uint64_t kMinCount = 5;
// Mono's own blocks are known only from samples.
constexpr double kRuntimeSampleBytes = 64 << 10;
// A program cleans up within this last share of its run.
constexpr double kCleanUpShare = 0.2;

enum class Breadth { kCallPath, kLine, kLibrary };

// A WeakReference frees its own handle. Mono's blocks for dynamic methods count with those methods.
bool is_left_out(const Symbols& symbols, const ResourceUse& site) {
  if (site.resource != Resource::kWeakHandle) {
    return site.dynamic_method_data != DynamicMethodData::kNone;
  }
  const std::vector<FrameId> frames = symbols.frames_of(site.stack);
  const auto is_of = [&](std::string_view type) {
    return [&, type](FrameId frame) { return symbols.method_name_of(frame).starts_with(type); };
  };
  return frames.empty() || !is_of("System.Runtime.InteropServices.GCHandle")(frames.front()) ||
         std::ranges::any_of(frames, is_of("System.WeakReference"));
}

uint64_t weight_of(const ResourceCounters& counters) {
  return counters.live_bytes() + counters.finalized_bytes + counters.live();
}

bool is_small(const ResourceGroup& one) {
  return is_native_memory(one.resource) ? weight_of(one.counters) < kMinGrowthBytes
                                        : one.counters.live() + one.counters.finalized < kMinCount;
}

std::vector<ResourceGroup> group(const Run& run, const std::vector<SiteId>& sites,
                                 Breadth breadth) {
  const std::vector<ResourceUse>& uses = run.profile.resources.sites;
  std::map<std::tuple<Resource, uint32_t, uint64_t>, ResourceGroup> by_key;
  for (const SiteId id : sites) {
    const ResourceUse& site = uses[id];
    if (breadth == Breadth::kLibrary && site.resource == Resource::kRuntimeBlock) continue;
    const std::optional<FrameId> line = run.own_frame(site.stack);
    // Many AppDomains fill the table of sites, and the later ones get shortened call paths.
    const bool is_by_line = breadth == Breadth::kLine || site.resource == Resource::kDomain;
    const uint64_t place = breadth == Breadth::kLibrary || !line ? UINT64_MAX
                           : is_by_line                          ? *line
                                                                 : run.own_stack(site.stack);
    ResourceGroup& one = by_key[{site.resource, site.library, place}];
    one.resource = site.resource;
    one.sites.push_back(id);
    one.counters += site.counters;
  }
  std::vector<ResourceGroup> groups;
  for (auto& [key, one] : by_key) {
    if (is_small(one) && !(run.may_have_cleaned_up() && one.counters.released >= kMinCount)) {
      continue;
    }
    std::ranges::stable_sort(one.sites, std::greater(),
                             [&](SiteId site) { return weight_of(uses[site].counters); });
    groups.push_back(std::move(one));
  }
  std::ranges::stable_sort(groups, std::greater(), [](const ResourceGroup& one) {
    return std::tuple(!is_small(one), !is_native_memory(one.resource), weight_of(one.counters),
                      one.counters.released_bytes);
  });
  groups.resize(std::min(groups.size(), kMaxGroups));
  return groups;
}

void judge_readings(const Run& run, ResourceGroup& one, std::vector<Reading> readings) {
  one.series = run.timeline.series(std::move(readings));
  if (!is_native_memory(one.resource)) {
    // A thread or a handle matters by its number, whatever its size.
    one.series.unit_bytes = kMinGrowthBytes / 4.0;
  } else if (one.counters.live() >= kMinCount) {
    one.series.quantum =
        std::max(share_of(one.counters.live_bytes(), one.counters.live()),
                 one.resource == Resource::kRuntimeBlock ? kRuntimeSampleBytes : 1);
  }
  one.growth = judge_growth(one.series);
}

// The group as it was before the program released most of it on its way out, if it grew until then.
std::optional<ResourceGroup> before_clean_up(const Run& run, const ResourceGroup& one,
                                             const std::vector<Reading>& readings) {
  if (!run.may_have_cleaned_up()) return std::nullopt;
  const auto late =
      std::ranges::lower_bound(readings, (1 - kCleanUpShare) * run.timeline.end().time_us, {},
                               [](const Reading& reading) { return reading.at.time_us; });
  const auto peak = std::ranges::max_element(late, readings.end(), {}, &Reading::amount);
  if (peak == readings.end() || peak->amount <= 2 * readings.back().amount) return std::nullopt;
  ResourceGroup earlier = one;
  const Amount& level = one.levels[peak - readings.begin()];
  earlier.counters.released = excess(one.counters.acquired, level.objects);
  earlier.counters.released_bytes = excess(one.counters.acquired_bytes, level.bytes);
  // Finalizers that released all along only caught up. A host runs them all before it ends.
  if (one.counters.finalized * 2 >= one.counters.released &&
      earlier.counters.released * 2 >= one.counters.released) {
    return std::nullopt;
  }
  earlier.is_freed_at_end = true;
  judge_readings(run, earlier, {readings.begin(), peak + 1});
  if (earlier.growth.trend != Trend::kGrowing) return std::nullopt;
  return earlier;
}

void judge(const Run& run, std::vector<ResourceGroup>& groups) {
  const LevelLog& log = run.history.resources();
  std::vector<std::vector<uint32_t>> sets;
  std::ranges::transform(groups, std::back_inserter(sets), &ResourceGroup::sites);
  std::vector<std::vector<Amount>> levels = log.levels_of(sets);
  for (size_t index = 0; index < groups.size(); ++index) {
    ResourceGroup& one = groups[index];
    const bool is_memory = is_native_memory(one.resource);
    one.levels = std::move(levels[index]);
    std::vector<Reading> readings;
    for (Amount& level : one.levels) {
      // Sampled releases may exceed the sampled acquisitions.
      if (static_cast<int64_t>(level.objects | level.bytes) < 0) level = {};
      readings.push_back({log.checkpoints()[readings.size()].at,
                          static_cast<double>(is_memory ? level.bytes : level.objects)});
    }
    if (std::optional<ResourceGroup> earlier = before_clean_up(run, one, readings)) {
      one = std::move(*earlier);
    } else if (!is_small(one)) {
      judge_readings(run, one, std::move(readings));
    }
  }
  std::erase_if(groups, is_small);
}

}  // namespace

std::vector<ResourceGroup> find_resource_groups(const Run& run) {
  const std::vector<ResourceUse>& uses = run.profile.resources.sites;
  std::vector<SiteId> sites;
  for (SiteId id = 0; id < uses.size(); ++id) {
    if (uses[id].counters.acquired != 0 && !is_left_out(run.symbols, uses[id])) sites.push_back(id);
  }
  std::vector<ResourceGroup> found;
  std::vector<bool> is_taken(uses.size());
  const auto take = [&](Breadth breadth, Trend least) {
    std::vector<ResourceGroup> groups = group(run, sites, breadth);
    judge(run, groups);
    for (ResourceGroup& one : groups) {
      if (one.growth.trend < least) continue;
      for (const SiteId site : one.sites) is_taken[site] = true;
      found.push_back(std::move(one));
    }
    std::erase_if(sites, [&](SiteId site) { return is_taken[site]; });
  };
  take(Breadth::kCallPath, Trend::kGrowing);
  take(Breadth::kLine, Trend::kGrowing);
  take(Breadth::kLibrary, Trend::kGrowing);
  take(Breadth::kLine, Trend::kBounded);
  return found;
}

}  // namespace heapbuddy
