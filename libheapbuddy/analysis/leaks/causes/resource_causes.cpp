#include "libheapbuddy/analysis/leaks/causes/resource_causes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/analysis/leaks/causes/resource_search.h"

namespace heapbuddy {
namespace {

// Mono's own memory grows as code runs for the first time.
constexpr uint64_t kMinRuntimeBytes = 1 << 20;
constexpr double kMinRuntimeGrowthUs = 1e6;
constexpr uint64_t kMinUndisposedBytes = 1 << 20;
// So many that were left to finalizers would pile up if collections were rarer.
constexpr uint64_t kMinFinalized = 50;
constexpr uint64_t kMinFinalizedBytes = 32 << 20;
constexpr uint64_t kMinBlockedUs = 1'000'000;
constexpr uint64_t kSurelyBlockedUs = 10'000'000;
// A site with less than this share of a group does not speak for it.
constexpr uint64_t kMinLeadingShare = 8;

// A resource that is counted rather than measured.
struct CountedKind {
  Resource resource;
  CauseKind kind;
  Shape shape;
  const char* name;
  uint64_t min_count;
};

constexpr auto kCountedKinds = std::to_array<CountedKind>({
    {Resource::kWeakHandle, CauseKind::kGcHandles, Shape::kHandles, "weak GC handles", 0},
    {Resource::kNormalHandle, CauseKind::kGcHandles, Shape::kHandles, "normal GC handles", 0},
    {Resource::kPinnedHandle, CauseKind::kGcHandles, Shape::kHandles, "pinned GC handles", 0},
    {Resource::kThread, CauseKind::kThreads, Shape::kThreads, "threads", 0},
    {Resource::kDescriptor, CauseKind::kDescriptors, Shape::kDescriptors, "open descriptors", 0},
    {Resource::kAssembly, CauseKind::kAssemblies, Shape::kAssemblies, "assemblies", 0},
    {Resource::kDomain, CauseKind::kAssemblies, Shape::kDomains, "AppDomains", 0},
    {Resource::kDynamicMethod, CauseKind::kAssemblies, Shape::kDynamicCode, "dynamic methods", 100},
});
// The thread pool adds threads by itself, and a large program loads many assemblies, each once.
constexpr uint64_t kMinCountWithoutOwnLine = 50;

class Describer {
 public:
  Describer(const Run& run, std::span<const IndexedCensus> censuses, const ResourceGroup& group)
      : run_(run),
        resources_(run.profile.resources),
        censuses_(censuses),
        group_(group),
        counters_(group.counters),
        leading_(resources_.sites[group.sites.front()]) {}

  // Nothing for what is not worth a mention.
  std::optional<Cause> describe() const {
    const bool is_memory = is_native_memory(group_.resource);
    Cause cause;
    cause.growth = group_.growth;
    const Amount before = level_at(cause.growth.start.time_us);
    const bool has_load = cause.grows() && cause.growth.gain < group_.series.readings.back().amount;
    cause.objects = excess(counters_.live(), has_load ? before.objects : 0);
    cause.growth_bytes = excess(counters_.live_bytes(), has_load ? before.bytes : 0);
    cause.live_bytes = counters_.live_bytes();
    cause.is_freed_at_end = group_.is_freed_at_end;
    cause.stack = leading_.stack;
    cause.resource_sites = group_.sites;
    cause.is_estimated = cause.is_count_estimated = counters_.samples != 0;
    cause.is_own = run_.is_asked_for(leading_.stack) && leading_.library != Resources::kRuntime;
    cause.hidden_bytes = is_memory ? whole(cause.growth.most_next_gain) : 0;
    set_ages(cause, group_.series);
    if (!(is_memory ? describe_memory(cause) : describe_counted(cause))) return std::nullopt;

    cause.sizes = group_.series.readings;
    if (!is_memory) cause.counts = cause.sizes;
    const double unit_bytes = is_memory ? 1 : share_of(cause.live_bytes, counters_.live());
    for (Reading& size : cause.sizes) size.amount *= unit_bytes;
    const std::string method = names_of_method(run_.symbols, run_.own_frame(leading_.stack));
    cause.ids = {id_of(cause.kind, cause.type + method)};
    return cause;
  }

 private:
  Amount level_at(double time_us) const {
    const auto& checkpoints = run_.history.resources().checkpoints();
    const auto next = std::ranges::upper_bound(
        checkpoints, time_us, {}, [](const LevelLog::Checkpoint& one) { return one.at.time_us; });
    return next == checkpoints.begin() ? Amount() : group_.levels[next - checkpoints.begin() - 1];
  }

  // A call path gets a new site whenever code has been unloaded.
  ResourceCounters counters_of_leading_path() const {
    ResourceCounters sum;
    for (const SiteId site : group_.sites) {
      const ResourceUse& use = resources_.sites[site];
      if (use.stack == leading_.stack) sum += use.counters;
    }
    return sum;
  }

  bool describe_memory(Cause& cause) const {
    cause.kind = CauseKind::kNative;
    cause.shape = Shape::kNativeBlocks;
    cause.type = fmt::format("native {} from {}",
                             group_.resource == Resource::kMapping ? "mappings" : "blocks",
                             resources_.libraries[leading_.library]);
    cause.native_bytes = cause.growth_bytes;
    const Growth& growth = cause.growth;
    if (leading_.library == Resources::kRuntime) {
      cause.is_only_a_consequence =
          cause.growth_bytes < kMinRuntimeBytes ||
          leading_.counters.live_bytes() * kMinLeadingShare < counters_.live_bytes() ||
          growth.stop.time_us - growth.start.time_us < kMinRuntimeGrowthUs;
      return growth.trend == Trend::kGrowing;
    }
    const std::optional<TypeId> wrapper = find_wrapper();
    if (!wrapper) return true;
    uint64_t peak_bytes = 0;
    for (const Amount& level : group_.levels) peak_bytes = std::max(peak_bytes, level.bytes);
    for (const SiteId site : group_.sites) {
      peak_bytes = std::max(peak_bytes, resources_.sites[site].peak_bytes);
    }
    cause.kind = CauseKind::kUndisposed;
    cause.shape = Shape::kUndisposed;
    cause.type = run_.symbols.type_name(*wrapper);
    // A wrapper may own several blocks, but each from another call.
    const ResourceCounters leading = counters_of_leading_path();
    cause.objects = leading.finalized + leading.live();
    if (!run_.profile.is_sampled()) cause.objects = std::min(cause.objects, allocated(*wrapper));
    cause.growth_bytes = cause.native_bytes = cause.peak_bytes = peak_bytes;
    cause.growth = {Trend::kGrowing};
    cause.average_age_us = cause.oldest_age_us = 0;
    return peak_bytes >= kMinUndisposedBytes ||
           (counters_.finalized_bytes >= kMinFinalizedBytes && is_left_to_finalizers(cause));
  }

  // How many of these exist at once depends on how often the collector happens to run.
  bool is_left_to_finalizers(Cause& cause) const {
    if (counters_.finalized < kMinFinalized) return false;
    cause.growth = {Trend::kUnproven};
    cause.doubt = Doubt::kFinalized;
    return true;
  }

  // The type whose finalizer frees these blocks, if it is left to that.
  std::optional<TypeId> find_wrapper() const {
    uint64_t finalized_at_exit_bytes = 0;
    for (const SiteId site : group_.sites) {
      finalized_at_exit_bytes += resources_.sites[site].finalized_at_exit_bytes;
    }
    const bool grows = group_.growth.trend == Trend::kGrowing;
    std::optional<TypeId> wrapper;
    if ((counters_.finalized >= kManyObjects &&
         counters_.finalized_bytes * 2 >= counters_.released_bytes) ||
        (grows && finalized_at_exit_bytes * 2 >= counters_.live_bytes())) {
      wrapper = leading_.finalizer_type;
    } else if (grows && leading_.counters.released == 0 && run_.history.majors() == 0) {
      // Before the first major collection, no finalizer may have had the chance to run.
      for (const auto& [type, finalizer] : resources_.finalizers) {
        if (has_method_of(run_.symbols, leading_.stack, run_.symbols.type_name(type), ".ctor")) {
          wrapper = type;
        }
      }
    }
    // What a few long-lived wrappers own does not wait for any finalizer.
    const bool are_many = wrapper && (allocated(*wrapper) >= kManyObjects ||
                                      (run_.profile.is_sampled() && counters_.finalized != 0));
    return are_many ? wrapper : std::nullopt;
  }

  uint64_t allocated(TypeId type) const {
    uint64_t objects = 0;
    for (ContextId context = 0; context < run_.profile.accountants.size(); ++context) {
      if (run_.symbols.context(context).type == type) {
        objects += run_.profile.accountants[context].allocated_objects();
      }
    }
    return objects;
  }

  bool describe_counted(Cause& cause) const {
    const auto* const counted =
        std::ranges::find(kCountedKinds, group_.resource, &CountedKind::resource);
    if (counted == kCountedKinds.end()) return false;
    cause.kind = counted->kind;
    cause.shape = counted->shape;
    cause.type = counted->name;
    if (cause.kind == CauseKind::kDescriptors && cause.growth.trend != Trend::kGrowing &&
        is_left_to_finalizers(cause)) {
      cause.type = "descriptors left to finalizers";
      cause.objects = counters_.finalized;
    }
    if (!cause.grows()) return false;
    const std::optional<FrameId> line = run_.own_frame(leading_.stack);
    if (cause.objects < std::max(counted->min_count, kManyObjects / 2)) return false;
    cause.is_only_a_consequence = !line && cause.objects < kMinCountWithoutOwnLine;
    if (cause.is_only_a_consequence && cause.kind != CauseKind::kThreads) return false;
    if (cause.kind == CauseKind::kGcHandles) {
      cause.is_own = run_.is_asked_for(leading_.stack);
      if (leading_.target_type) {
        cause.type +=
            " to " + brief_type(run_.symbols.type_name(static_cast<TypeId>(*leading_.target_type)));
      }
      // Many handles may hold one object, whose size then counts many times. Each handle itself is
      // a word.
      cause.growth_bytes = cause.objects * sizeof(uint64_t);
      cause.live_bytes = counters_.live() * sizeof(uint64_t);
      return true;
    }
    cause.is_own =
        line && run_.is_own(run_.symbols.method(run_.symbols.frame(*line).method).assembly);
    if (cause.kind == CauseKind::kThreads) {
      if (is_started_by_pool()) cause.shape = Shape::kPoolThreads;
      cause.growth_bytes = cause.native_bytes = cause.objects * average_stack_bytes();
      cause.live_bytes = counters_.live() * average_stack_bytes();
      cause.is_estimated = true;
    }
    if (cause.kind != CauseKind::kAssemblies) return true;
    return counters_of_leading_path().live() * kMinLeadingShare >= counters_.live() &&
           (group_.resource != Resource::kDynamicMethod || describe_dynamic_methods(cause));
  }

  // The pool's monitor runs no managed code, and adds threads when the others make no progress.
  bool is_started_by_pool() const {
    const Symbols& symbols = run_.symbols;
    const auto is_native = [&](FrameId frame) {
      return symbols.method(symbols.frame(frame).method).assembly == kNativeAssembly;
    };
    return has_method_of(symbols, leading_.stack, "System.Threading.ThreadPoolWorkQueue") ||
           (leading_.library == Resources::kRuntime &&
            std::ranges::all_of(symbols.frames_of(leading_.stack), is_native));
  }

  uint64_t average_stack_bytes() const {
    uint64_t threads = 1;
    for (const ResourceUse& site : resources_.sites) {
      threads += site.resource == Resource::kThread ? site.counters.live() : 0;
    }
    return resources_.samples.empty() ? 0 : resources_.samples.back().parts.stack_bytes / threads;
  }

  // A dead method is freed up to two majors later. So they are a cause only if the program holds
  // them, or if they outlast the majors.
  bool describe_dynamic_methods(Cause& cause) const {
    const uint64_t end_us = resources_.exit_us.value_or(run_.profile.time_us);
    std::array<const CollectionEntry*, 2> majors{};
    for (const CollectionEntry& one : run_.profile.collections) {
      if (one.kind == CollectionKind::kMajor && one.time_us < end_us) majors = {majors[1], &one};
    }
    const bool outlast_majors = majors[1] != nullptr && majors[1]->time_us > end_us / 2 &&
                                counters_.released <= counters_.live();
    if (!are_methods_held(majors[1])) {
      if (!outlast_majors) return false;
      cause.shape = Shape::kUnfreedCode;
    }

    // Mono's blocks for a dynamic method are many times the size of its code.
    std::set<std::optional<FrameId>> lines;
    for (const SiteId site : group_.sites) {
      lines.insert(run_.own_frame(resources_.sites[site].stack));
    }
    DynamicMethodCost cost;
    for (const ResourceUse& site : resources_.sites) {
      if (lines.contains(run_.own_frame(site.stack))) cost.count(site);
    }
    const auto grown = [&](uint64_t bytes) {
      return whole(static_cast<double>(bytes) * share_of(cause.objects, counters_.live()));
    };
    cause.live_bytes += cost.block_bytes();
    cause.growth_bytes += grown(cost.block_bytes());
    cause.native_bytes = cause.growth_bytes;
    cause.profiler_bytes = grown(cost.kept_for_profiler_bytes());
    cause.is_estimated |= cost.block_bytes() != 0;
    return true;
  }

  // Whether the latest census or major found about as many DynamicMethod objects as Mono had
  // methods.
  bool are_methods_held(const CollectionEntry* major) const {
    constexpr std::string_view kType = "System.Reflection.Emit.DynamicMethod";
    uint64_t objects = 0;
    double time_us = 0;
    if (!censuses_.empty()) {
      const IndexedCensus& census = censuses_.back();
      time_us = census.instant().time_us;
      for (NodeId node = 0; node < census.nodes.size(); ++node) {
        const bool is_reachable = census.nodes[node].root_kind < RootKind::kFinalizerQueue;
        if (census.type_of(node).name == kType && is_reachable) {
          objects += census.nodes[node].own.objects;
        }
      }
    } else if (major != nullptr) {
      const LevelLog& log = run_.history.contexts();
      const auto found =
          std::ranges::find(log.checkpoints(), major->number, &LevelLog::Checkpoint::gc);
      if (found == log.checkpoints().end()) return false;
      time_us = found->at.time_us;
      const std::vector<Amount> levels = log.levels_at(found - log.checkpoints().begin());
      for (ContextId context = 0; context < levels.size(); ++context) {
        if (run_.symbols.type_name(run_.symbols.context(context).type) == kType) {
          objects += levels[context].objects;
        }
      }
      // A major also leaves those that only wait for their finalizers.
      if (counters_.released > counters_.live()) return false;
    }
    return objects != 0 && objects * 4 >= level_at(time_us).objects;
  }

  const Run& run_;
  const Resources& resources_;
  const std::span<const IndexedCensus> censuses_;
  const ResourceGroup& group_;
  const ResourceCounters& counters_;
  const ResourceUse& leading_;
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
  cause.growth = {Trend::kGrowing, Pattern::kSteady, instant_of(running->since_us, 0),
                  instant_of(end_us, 0)};
  cause.ids = {id_of(cause.kind, cause.type)};
  // It stops the finalizers of the user's objects too, whoever wrote it.
  cause.is_own = true;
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

std::vector<Cause> find_resource_causes(const Run& run, std::span<const IndexedCensus> censuses) {
  if (run.history.resources().checkpoints().empty()) return {};
  std::vector<Cause> causes;
  for (const ResourceGroup& group : find_resource_groups(run)) {
    if (std::optional<Cause> cause = Describer(run, censuses, group).describe()) {
      causes.push_back(std::move(*cause));
    }
  }
  if (std::optional<Cause> blocked = find_blocked_finalizer(run.profile)) {
    causes.push_back(std::move(*blocked));
  }
  return causes;
}

bool has_method_of(const Symbols& symbols, StackId stack, const std::string& type,
                   std::string_view name) {
  return std::ranges::any_of(symbols.frames_of(stack), [&](FrameId frame) {
    const std::string& method = symbols.method_name_of(frame);
    const size_t colon = method.find(':');
    std::string owner = method.substr(0, colon);
    std::ranges::replace(owner, '/', '.');
    return owner == type && method.compare(colon + 1, name.size(), name) == 0;
  });
}

}  // namespace heapbuddy
