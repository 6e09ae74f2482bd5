#include "libheapbuddy/analysis/leaks/resource_causes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>

#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/analysis/leaks/resource_trend.h"
#include "libheapbuddy/base/framework.h"
#include "libheapbuddy/model/replay.h"

namespace heapbuddy {
namespace {

using Trend = Finding::Trend;

constexpr size_t kMaxGroups = 300;
constexpr uint64_t kMinCount = 5;
constexpr uint64_t kMinNativeBytes = 16 << 10;
// Mono's own memory grows as code runs for the first time, and is known only from samples.
constexpr uint64_t kMinRuntimeBytes = 1 << 20;
constexpr double kMinRuntimeGrowthUs = 1e6;
constexpr uint64_t kRuntimeSampleBytes = 64 << 10;
constexpr uint64_t kMinUndisposedBytes = 1 << 20;
constexpr uint64_t kMinUndisposedCount = 12;
// The thread pool adds threads by itself, and a large program loads many assemblies, each once.
constexpr uint64_t kMinCountWithoutOwnLine = 50;
constexpr uint64_t kMinDynamicMethods = 100;
constexpr uint64_t kMinBlockedUs = 1'000'000;
constexpr uint64_t kSurelyBlockedUs = 10'000'000;

// The sites of one resource at one line of the program's own, or for a pool in all.
struct Group {
  Resource resource = Resource::kBlock;
  bool is_pool = false;
  bool has_own_line = false;
  std::vector<SiteId> sites;  // the largest first
  ResourceCounters counters;
  uint64_t site_peak_bytes = 0;
  uint64_t finalized_at_exit_bytes = 0;
};

bool has_frame_of(const Symbols& symbols, StackId stack, std::string_view prefix) {
  return std::ranges::any_of(symbols.frames_of(stack), [&](FrameId frame) {
    return symbols.method_name_of(frame).starts_with(prefix);
  });
}

// A WeakReference frees its own handle. Mono's blocks for dynamic methods count with
// those methods, and only if they pile up.
bool is_left_out(const Symbols& symbols, const ResourceUse& site) {
  if (site.resource == Resource::kDescriptor) return true;
  if (site.resource == Resource::kWeakHandle) {
    const auto frames = symbols.frames_of(site.stack);
    return frames.empty() ||
           !symbols.method_name_of(frames.front())
                .starts_with("System.Runtime.InteropServices.GCHandle") ||
           has_frame_of(symbols, site.stack, "System.WeakReference");
  }
  return site.dynamic_method_data != DynamicMethodData::kNone;
}

class ResourceJudge {
 public:
  ResourceJudge(const Profile& profile, const Charging& charging)
      : profile_(profile),
        resources_(profile.resources),
        charging_(charging),
        own_(own_stacks(profile.symbols, charging)) {}

  std::vector<Cause> find() {
    const std::vector<Group> groups = choose_groups();
    if (groups.empty()) return {};
    std::vector<std::vector<SiteId>> sets;
    for (const Group& group : groups) sets.push_back(group.sites);
    const ResourceSeries series = measure_resources(profile_, sets);
    std::vector<Cause> causes;
    std::vector<bool> is_explained(resources_.sites.size());
    for (size_t index = 0; index < groups.size(); ++index) {
      const Group& group = groups[index];
      if (std::ranges::any_of(group.sites, [&](SiteId site) { return is_explained[site]; })) {
        continue;
      }
      std::optional<Cause> cause = judge(group, series, index);
      if (!cause || (group.is_pool && cause->finding.trend < Trend::kUnclear)) continue;
      for (const SiteId site : group.sites) {
        is_explained[site] =
            cause->finding.trend >= Trend::kUnclear || cause->live_bytes >= kMinUndisposedBytes;
      }
      causes.push_back(std::move(*cause));
    }
    return causes;
  }

 private:
  std::optional<FrameId> own_line_of(const ResourceUse& site) const {
    const StackId stack = own_[site.stack];
    const bool is_own =
        stack >= kFirstStack &&
        charging_.own_code.includes(
            profile_.symbols.method(innermost_method(profile_.symbols, stack)).assembly);
    return is_own ? std::optional(profile_.symbols.stack(stack).frame) : std::nullopt;
  }

  uint64_t weight_of(SiteId id) const {
    const ResourceUse& site = resources_.sites[id];
    return site.counters.live_bytes() + site.counters.finalized_bytes + site.counters.live();
  }

  // The pools come last. They find a leak that is spread over many lines.
  std::vector<Group> choose_groups() const {
    std::map<std::tuple<bool, Resource, std::optional<FrameId>, uint32_t>, Group> by_key;
    for (SiteId id = 0; id < resources_.sites.size(); ++id) {
      const ResourceUse& site = resources_.sites[id];
      if (site.counters.acquired == 0 || is_left_out(profile_.symbols, site)) continue;
      const std::optional<FrameId> line = own_line_of(site);
      for (const bool is_pool : {false, true}) {
        if (is_pool && site.resource == Resource::kRuntimeBlock) continue;
        Group& group =
            by_key[{is_pool, site.resource, is_pool ? std::nullopt : line, site.library}];
        group.resource = site.resource;
        group.is_pool = is_pool;
        group.has_own_line = !is_pool && line.has_value();
        group.sites.push_back(id);
        group.counters += site.counters;
        group.site_peak_bytes = std::max(group.site_peak_bytes, site.peak_bytes);
        group.finalized_at_exit_bytes += site.finalized_at_exit_bytes;
      }
    }
    std::vector<Group> groups;
    for (auto& [key, group] : by_key) {
      const ResourceCounters& counters = group.counters;
      if (is_native_memory(group.resource)
              ? counters.live_bytes() + counters.finalized_bytes < kMinNativeBytes
              : counters.live() < kMinCount) {
        continue;
      }
      std::ranges::stable_sort(group.sites, std::greater(),
                               [&](SiteId site) { return weight_of(site); });
      groups.push_back(std::move(group));
    }
    std::ranges::stable_sort(groups, {}, [](const Group& group) {
      return std::tuple(is_native_memory(group.resource),
                        ~(group.counters.live_bytes() + group.counters.finalized_bytes));
    });
    groups.resize(std::min(groups.size(), kMaxGroups));
    std::ranges::stable_partition(groups, [](const Group& group) { return !group.is_pool; });
    return groups;
  }

  std::optional<Cause> judge(const Group& group, const ResourceSeries& series, size_t index) const {
    const ResourceCounters& counters = group.counters;
    const double per_sample =
        group.resource != Resource::kRuntimeBlock
            ? 1
            : std::max(1.0, share_of(counters.live() * kRuntimeSampleBytes, counters.live_bytes()));
    const auto [finding, growth] =
        judge_resource(series, index, per_sample, profile_.state == LogState::kComplete);
    Cause cause;
    cause.finding = finding;
    cause.finding.start_time_us += static_cast<double>(series.start_us);
    cause.finding.stop_time_us += static_cast<double>(series.start_us);
    cause.objects = finding.trend >= Trend::kUnclear ? growth.objects : counters.live();
    cause.growth_bytes = growth.bytes;
    cause.live_bytes = counters.live_bytes();
    cause.stack = resources_.sites[group.sites.front()].stack;
    cause.resource_sites = group.sites;
    cause.is_estimated = cause.is_count_estimated = counters.samples != 0;
    const bool is_notable =
        is_native_memory(group.resource)
            ? describe_memory(group, std::max(series.sets[index].peak_bytes, group.site_peak_bytes),
                              cause)
            : describe_counted(group, cause);
    if (group.resource == Resource::kDynamicMethod && may_await_majors(group, series, index)) {
      return std::nullopt;
    }
    if (is_notable && group.resource == Resource::kDynamicMethod) {
      add_blocks_of_methods(group, cause);
      if (are_dropped(series, index)) cause.shape = Shape::kUnfreedCode;
    }
    return is_notable ? std::optional(std::move(cause)) : std::nullopt;
  }

  bool describe_memory(const Group& group, uint64_t peak_bytes, Cause& cause) const {
    const ResourceCounters& counters = group.counters;
    const ResourceUse& leading = resources_.sites[group.sites.front()];
    cause.kind = CauseKind::kNative;
    cause.shape = Shape::kNativeBlocks;
    cause.type = fmt::format("native {} from {}",
                             group.resource == Resource::kMapping ? "mappings" : "blocks",
                             resources_.libraries[leading.library]);
    cause.native_bytes = cause.growth_bytes;
    if (leading.library == Resources::kRuntime) {
      return cause.finding.trend == Trend::kGrowing && cause.growth_bytes >= kMinRuntimeBytes &&
             leading.counters.live_bytes() * 8 >= counters.live_bytes() &&
             cause.finding.stop_time_us - cause.finding.start_time_us >= kMinRuntimeGrowthUs;
    }
    const bool is_finalized = counters.finalized >= kMinUndisposedCount &&
                              counters.finalized_bytes * 2 >= counters.released_bytes;
    const bool still_waits = cause.finding.trend == Trend::kGrowing &&
                             group.finalized_at_exit_bytes * 2 >= counters.live_bytes();
    const std::optional<TypeId> wrapper = is_finalized || still_waits ? leading.finalizer_type
                                          : cause.finding.trend == Trend::kGrowing
                                              ? unfinalized_wrapper(leading)
                                              : std::nullopt;
    if (!wrapper) {
      return cause.finding.trend < Trend::kUnclear || cause.growth_bytes >= kMinNativeBytes;
    }
    if (peak_bytes < kMinUndisposedBytes) return false;
    cause.kind = CauseKind::kUndisposed;
    cause.shape = Shape::kUndisposed;
    cause.type = profile_.symbols.type_name(*wrapper);
    cause.objects = leading.counters.finalized + leading.counters.live();
    cause.growth_bytes = cause.native_bytes = cause.peak_bytes = peak_bytes;
    cause.finding = {Trend::kGrowing};
    return true;
  }

  // Mono's blocks for a dynamic method are many times the size of its code.
  void add_blocks_of_methods(const Group& group, Cause& cause) const {
    std::set<std::optional<FrameId>> lines;
    for (const SiteId site : group.sites) lines.insert(own_line_of(resources_.sites[site]));
    DynamicMethodCost cost;
    for (const ResourceUse& site : resources_.sites) {
      if (lines.contains(own_line_of(site))) cost.count(site);
    }
    const auto grown = [&](uint64_t bytes) {
      return static_cast<uint64_t>(std::min(
          0x1p62, static_cast<double>(bytes) * share_of(cause.objects, group.counters.live())));
    };
    cause.live_bytes += cost.block_bytes();
    cause.growth_bytes += grown(cost.block_bytes());
    cause.native_bytes = cause.growth_bytes;
    cause.profiler_bytes = grown(cost.kept_for_profiler_bytes());
    cause.is_estimated |= cost.block_bytes() != 0;
  }

  // Whether the latest major collection left far fewer DynamicMethod objects than Mono had methods.
  bool are_dropped(const ResourceSeries& series, size_t index) const {
    const CollectionEntry& major = *late_major();
    uint64_t objects = 0;
    replay(profile_, std::array{major.number}, [&](size_t /*index*/, const Profile& then) {
      for (ContextId context = 0; context < then.accountants.size(); ++context) {
        if (then.symbols.type_name(then.symbols.context(context).type) ==
            "System.Reflection.Emit.DynamicMethod") {
          objects += then.counters(context).live_objects;
        }
      }
    });
    const auto& live = series.sets[index].live;
    const size_t step = excess(major.time_us, series.start_us) * live.size() / (series.end_us + 1);
    return objects * 4 < live[std::min(step, live.size() - 1)].objects;
  }

  // A dynamic method is freed only after a collection has found it dead.
  const CollectionEntry* late_major() const {
    const uint64_t end_us = resources_.exit_us.value_or(profile_.time_us);
    const CollectionEntry* latest = nullptr;
    for (const CollectionEntry& one : profile_.collections) {
      if (one.kind == CollectionKind::kMajor && one.time_us > end_us / 2 && one.time_us < end_us) {
        latest = &one;
      }
    }
    return latest;
  }

  // That takes up to two majors, so dead ones pile up as majors get rarer. They are no more than
  // were made since.
  bool may_await_majors(const Group& group, const ResourceSeries& series, size_t index) const {
    const uint64_t end_us = series.start_us + series.end_us;
    std::array<uint64_t, 2> majors_us{};
    for (const Collection& one : profile_.collections) {
      if (one.kind == CollectionKind::kMajor && one.time_us < end_us) {
        majors_us = {majors_us[1], one.time_us};
      }
    }
    const auto& acquired = series.sets[index].acquired_bytes;
    const size_t step =
        excess(majors_us[0], series.start_us) * acquired.size() / (series.end_us + 1);
    return group.counters.released > group.counters.live() &&
           group.counters.live_bytes() <= acquired.back() - acquired[step];
  }

  // Before the first major collection, no finalizer may have had the chance to run.
  std::optional<TypeId> unfinalized_wrapper(const ResourceUse& site) const {
    if (site.counters.released != 0 ||
        std::ranges::any_of(profile_.collections, [](const Collection& one) {
          return one.kind == CollectionKind::kMajor;
        })) {
      return std::nullopt;
    }
    for (const auto& [type, finalizer] : resources_.finalizers) {
      if (has_method_of(profile_.symbols, site.stack, profile_.symbols.type_name(type))) {
        return type;
      }
    }
    return std::nullopt;
  }

  bool describe_counted(const Group& group, Cause& cause) const {
    const ResourceUse& leading = resources_.sites[group.sites.front()];
    uint64_t min_count = group.has_own_line ? 0 : kMinCountWithoutOwnLine;
    if (group.resource == Resource::kThread) {
      cause.kind = CauseKind::kThreads;
      cause.shape = Shape::kThreads;
      cause.type = "threads";
      cause.growth_bytes = cause.live_bytes = cause.native_bytes =
          cause.objects * average_stack_bytes();
      cause.is_estimated = true;
    } else if (group.resource == Resource::kAssembly ||
               group.resource == Resource::kDynamicMethod) {
      const bool is_assembly = group.resource == Resource::kAssembly;
      cause.kind = CauseKind::kAssemblies;
      cause.shape = is_assembly ? Shape::kAssemblies : Shape::kDynamicCode;
      cause.type = is_assembly ? "assemblies" : "dynamic methods";
      if (!is_assembly) min_count = late_major() != nullptr ? kMinDynamicMethods : UINT64_MAX;
      if (leading.counters.live() * 8 < group.counters.live()) return false;
    } else {
      cause.kind = CauseKind::kGcHandles;
      cause.shape = Shape::kHandles;
      cause.type =
          fmt::format("{} GC handles", group.resource == Resource::kPinnedHandle ? "pinned"
                                       : group.resource == Resource::kWeakHandle ? "weak"
                                                                                 : "normal");
      if (leading.target_type) {
        cause.type +=
            " to " +
            brief_type(profile_.symbols.type_name(static_cast<TypeId>(*leading.target_type)));
      }
      // Many handles may hold one object, whose size then counts many times. Each handle itself is
      // a word.
      cause.growth_bytes = cause.live_bytes = cause.objects * sizeof(uint64_t);
    }
    return cause.finding.trend >= Trend::kUnclear && cause.objects >= min_count;
  }

  uint64_t average_stack_bytes() const {
    uint64_t threads = 1;
    for (const ResourceUse& site : resources_.sites) {
      threads += site.resource == Resource::kThread ? site.counters.live() : 0;
    }
    return resources_.samples.empty() ? 0 : resources_.samples.back().parts.stack_bytes / threads;
  }

  const Profile& profile_;
  const Resources& resources_;
  const Charging& charging_;
  const std::vector<StackId> own_;
};

std::optional<Cause> find_blocked_finalizer(const Profile& profile) {
  const std::optional<SlowFinalizer>& running = profile.resources.slow_finalizer;
  const uint64_t end_us = profile.resources.exit_us.value_or(profile.time_us);
  // It may have been waiting for something that the program let go of as it ended.
  const bool is_until_end =
      running && (!running->has_returned || share_of(running->seen_us, end_us) >= 0.9);
  if (!is_until_end || excess(running->seen_us, running->since_us) <
                           std::clamp(end_us / 5, kMinBlockedUs, kSurelyBlockedUs)) {
    return std::nullopt;
  }
  Cause cause;
  cause.kind = CauseKind::kFinalizerBlocked;
  cause.shape = Shape::kBlockedFinalizer;
  cause.type = profile.symbols.type_name(running->type);
  cause.finding = {.trend = Trend::kGrowing,
                   .start_time_us = static_cast<double>(running->since_us),
                   .stop_time_us = static_cast<double>(end_us)};
  if (const auto finalizer = profile.resources.finalizers.find(running->type);
      finalizer != profile.resources.finalizers.end()) {
    cause.finalizer = finalizer->second;
  }
  uint64_t most = 0;
  for (ContextId context = 0; context < profile.accountants.size(); ++context) {
    const uint64_t objects = profile.accountants[context].allocated_objects();
    if (profile.symbols.context(context).type != running->type || objects <= most) continue;
    most = objects;
    cause.site = context;
  }
  return cause;
}

}  // namespace

std::vector<Cause> find_resource_causes(const Profile& profile, const Charging& charging) {
  if (!profile.resources.is_recorded) return {};
  std::vector<Cause> causes = ResourceJudge(profile, charging).find();
  if (std::optional<Cause> blocked = find_blocked_finalizer(profile)) {
    causes.push_back(std::move(*blocked));
  }
  return causes;
}

bool has_method_of(const Symbols& symbols, StackId stack, const std::string& type) {
  return std::ranges::any_of(symbols.frames_of(stack), [&](FrameId frame) {
    std::string owner =
        symbols.method_name_of(frame).substr(0, symbols.method_name_of(frame).find(':'));
    std::ranges::replace(owner, '/', '.');
    return owner == type;
  });
}

}  // namespace heapbuddy
