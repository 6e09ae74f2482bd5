#include "libheapbuddy/analysis/leaks/causes/site_causes.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <span>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "libheapbuddy/analysis/leaks/causes/site_groups.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/collector_traits.h"
#include "libheapbuddy/format/sampling.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxGroups = 300;
constexpr size_t kMaxBoundedGroups = 24;
// A group with so few objects grows by replacing them with larger ones.
constexpr uint64_t kMaxBuffers = 4;
// A group of this size is no leak, but may be part of one.
constexpr uint64_t kMinGroupBytes = kMinGrowthBytes / 4;

std::vector<SiteGroup> largest(std::vector<SiteGroup> groups) {
  std::erase_if(groups, [](const SiteGroup& group) { return group.amount.bytes < kMinGroupBytes; });
  groups.resize(std::min(groups.size(), kMaxGroups));
  return groups;
}

std::vector<SiteAmount> sites_with(const std::vector<Amount>& levels) {
  std::vector<SiteAmount> sites;
  for (ContextId context = 0; context < levels.size(); ++context) {
    if (levels[context].bytes != 0) sites.push_back({context, levels[context]});
  }
  return sites;
}

// All groups of each type that has several. A leak spread over many lines shows only in these.
std::vector<SiteGroup> pools_of(const std::vector<SiteGroup>& groups) {
  std::map<TypeId, std::pair<size_t, SiteGroup>> by_type;
  for (const SiteGroup& group : groups) {
    auto& [count, pool] = by_type[group.type];
    ++count;
    pool.type = group.type;
    pool.amount += group.amount;
    pool.sites.insert(pool.sites.end(), group.sites.begin(), group.sites.end());
  }
  std::vector<SiteGroup> pools;
  for (auto& [type, entry] : by_type) {
    if (entry.first > kMaxBuffers) pools.push_back(std::move(entry.second));
  }
  std::ranges::stable_sort(pools, std::greater(),
                           [](const SiteGroup& pool) { return pool.amount.bytes; });
  return largest(std::move(pools));
}

void identify(const Run& run, Cause& cause) {
  const StackId stack = stack_of(cause, run.symbols);
  cause.ids = {id_of(cause.kind, cause.type + names_of_method(run.symbols, run.own_frame(stack)))};
  cause.is_own = run.is_asked_for(stack);
  cause.is_estimated = cause.is_count_estimated = run.profile.is_sampled();
}

struct JudgedGroup {
  SiteGroup group;
  std::vector<Amount> levels;  // by checkpoint
  Series series;
  Growth growth;
  bool is_pool = false;

  bool is_buffer() const { return group.amount.objects <= kMaxBuffers; }
  uint64_t growth_bytes() const { return whole(growth.gain * series.unit_bytes); }
};

class SiteJudge {
 public:
  SiteJudge(const Run& run, size_t checkpoint, size_t last)
      : run_(run),
        log_(run.history.contexts()),
        checkpoint_(checkpoint),
        last_(last),
        grouper_(run.symbols, run.charging) {}

  std::vector<Cause> find() const {
    std::vector<SiteGroup> groups = grouper_.group(sites_with(log_.levels_at(checkpoint_)));
    // Mono makes one of these at the first use of each type, so a warm-up spreads them everywhere.
    std::erase_if(groups, [&](const SiteGroup& group) {
      return run_.symbols.type_name(group.type) == "System.RuntimeType" &&
             group.amount.objects < kMaxGroups;
    });
    std::vector<JudgedGroup> pools = judge(pools_of(groups));
    std::vector<JudgedGroup> judged = judge(largest(std::move(groups)));
    add_pools(std::move(pools), judged);
    std::vector<Cause> causes;
    add_causes(judged, true, causes);
    add_causes(judged, false, causes);
    return causes;
  }

 private:
  std::vector<JudgedGroup> judge(std::vector<SiteGroup> groups) const {
    std::vector<std::vector<uint32_t>> sets;
    for (const SiteGroup& group : groups) {
      std::ranges::transform(group.sites, std::back_inserter(sets.emplace_back()),
                             &SiteAmount::context);
    }
    std::vector<std::vector<Amount>> levels = log_.levels_of(sets);
    const std::vector<AgeBands> bands = births_of(sets);
    std::vector<JudgedGroup> judged;
    for (size_t index = 0; index < groups.size(); ++index) {
      JudgedGroup& one = judged.emplace_back(
          JudgedGroup{std::move(groups[index]), std::move(levels[index]), {}, {}});
      judge(one, bands[index], one.is_buffer() ? &Amount::bytes : &Amount::objects);
      // A fixed number of collections may each outgrow their arrays.
      const bool is_array = run_.symbols.type_name(one.group.type).ends_with(']');
      if (is_array && !one.is_buffer() && one.growth.trend == Trend::kBounded) {
        JudgedGroup by_bytes = one;
        judge(by_bytes, {}, &Amount::bytes);
        if (by_bytes.growth.trend == Trend::kGrowing) one = std::move(by_bytes);
      }
    }
    return judged;
  }

  void judge(JudgedGroup& one, const AgeBands& bands, uint64_t Amount::*measure) const {
    const Amount& now = one.group.amount;
    Series& series = one.series = run_.timeline.series(readings_of(one.levels, measure));
    series.births = run_.timeline.births(bands, log_.checkpoints()[checkpoint_].at);
    for (Reading& born : series.births) {
      born.amount *= static_cast<double>(now.*measure) / std::max(1.0, series.births.back().amount);
    }
    const double size = share_of(now.bytes, now.objects);
    if (measure == &Amount::objects) series.unit_bytes = std::max(1.0, size);
    if (run_.profile.is_sampled() && !one.is_buffer()) {
      series.quantum = run_.profile.process.sampling.objects_per_sample(whole(size) + 1) * size /
                       series.unit_bytes;
    }
    one.growth = judge_growth(series);
  }

  std::vector<Reading> readings_of(const std::vector<Amount>& levels,
                                   uint64_t Amount::*measure) const {
    std::vector<Reading> readings;
    for (size_t index = 0; index <= checkpoint_; ++index) {
      const LevelLog::Checkpoint& checkpoint = log_.checkpoints()[index];
      readings.push_back(
          {checkpoint.at, static_cast<double>(levels[index].*measure), !checkpoint.is_exact});
    }
    return readings;
  }

  std::vector<AgeBands> births_of(const std::vector<std::vector<uint32_t>>& sets) const {
    std::vector<AgeBands> bands(sets.size());
    const auto& lists = run_.history.survivors();
    const auto list = std::ranges::find(lists, log_.checkpoints()[checkpoint_].gc,
                                        &LiveHistory::SurvivorList::gc);
    if (list == lists.end()) return bands;
    std::unordered_map<ContextId, size_t> set_of;
    for (size_t set = 0; set < sets.size(); ++set) {
      for (const ContextId context : sets[set]) set_of[context] = set;
    }
    for (const Survivors& entry : list->entries) {
      if (const auto set = set_of.find(entry.context); set != set_of.end()) {
        bands[set->second][entry.age_band] += static_cast<double>(entry.objects);
      }
    }
    return bands;
  }

  // A pool stands for its groups only if it grows by far more than those that are understood.
  static void add_pools(std::vector<JudgedGroup> pools, std::vector<JudgedGroup>& judged) {
    for (JudgedGroup& pool : pools) {
      const auto is_member = [&](const JudgedGroup& one) {
        return one.group.type == pool.group.type;
      };
      uint64_t explained = 0;
      for (const JudgedGroup& one : judged) {
        if (is_member(one) && one.growth.trend == Trend::kGrowing) explained += one.growth_bytes();
      }
      if (pool.growth.trend != Trend::kGrowing || explained * 2 >= pool.growth_bytes()) continue;
      std::erase_if(judged, is_member);
      pool.is_pool = true;
      judged.push_back(std::move(pool));
    }
  }

  void add_causes(const std::vector<JudgedGroup>& judged, bool grows,
                  std::vector<Cause>& causes) const {
    std::vector<const JudgedGroup*> chosen;
    std::vector<SiteGroup> groups;
    for (const JudgedGroup& one : judged) {
      const bool stores_growth =
          one.is_buffer() && std::ranges::any_of(judged, [&](const JudgedGroup& other) {
            return other.growth.trend != Trend::kBounded && grouper_.stores(one.group, other.group);
          });
      if ((one.growth.trend != Trend::kBounded || stores_growth) != grows ||
          (grows ? is_array_of_bounded(one, judged) : chosen.size() == kMaxBoundedGroups)) {
        continue;
      }
      chosen.push_back(&one);
      groups.push_back(one.group);
    }
    for (const std::vector<size_t>& set : grouper_.join(groups)) {
      std::vector<const JudgedGroup*> members;
      for (const size_t index : set) members.push_back(chosen[index]);
      // What is only near a leak, as a warm-up in the same method is, is not added to it.
      const Trend trend = std::ranges::max(members, {}, [](const JudgedGroup* one) {
                            return one->growth.trend;
                          })->growth.trend;
      std::erase_if(members, [&](const JudgedGroup* one) {
        return one->growth.trend < trend &&
               !is_storage(run_.symbols, one->group.sites.front().context);
      });
      causes.push_back(describe(members));
    }
  }

  // Alone, the array of a full cache looks like one that will double again.
  bool is_array_of_bounded(const JudgedGroup& storage, const std::vector<JudgedGroup>& all) const {
    if (!storage.is_buffer() || !is_storage(run_.symbols, storage.group.sites.front().context)) {
      return false;
    }
    const auto members = std::ranges::find_if(all, [&](const JudgedGroup& one) {
      return one.group.amount.objects >= kManyObjects &&
             (grouper_.stores(storage.group, one.group) ||
              grouper_.is_beneath(storage.group, one.group));
    });
    return members != all.end() && members->growth.trend == Trend::kBounded;
  }

  Cause describe(const std::vector<const JudgedGroup*>& members) const {
    std::vector<const SiteGroup*> groups;
    for (const JudgedGroup* one : members) groups.push_back(&one->group);
    Cause cause = grouper_.describe(groups);
    const JudgedGroup& leading = *std::ranges::max(members, {}, [](const JudgedGroup* one) {
      return std::tuple(one->growth.trend, !one->is_buffer(), one->group.amount.bytes);
    });
    cause.growth = leading.growth;
    cause.gc = log_.checkpoints()[checkpoint_].gc;
    cause.is_spread = leading.is_pool;
    cause.hidden_bytes = whole(leading.growth.most_next_gain * leading.series.unit_bytes);
    std::vector<Amount> levels(log_.checkpoints().size());
    for (const JudgedGroup* one : members) {
      // An array's earlier sizes were not given back to be counted against it.
      cause.growth_bytes += one->is_buffer() ? one->group.amount.bytes : one->growth_bytes();
      for (size_t index = 0; index < levels.size(); ++index) levels[index] += one->levels[index];
    }
    cause.sizes = run_.timeline.series(readings_of(levels, &Amount::bytes)).readings;
    std::erase_if(cause.sizes, [](const Reading& size) { return size.is_upper_bound; });
    cause.is_freed_at_end = levels[last_].bytes * 2 < levels[checkpoint_].bytes;
    if (!leading.is_buffer()) set_ages(cause, leading.series);
    identify(run_, cause);
    return cause;
  }

  const Run& run_;
  const LevelLog& log_;
  const size_t checkpoint_;
  const size_t last_;
  const SiteGrouper grouper_;
};

}  // namespace

std::vector<Cause> find_site_causes(const Run& run, size_t checkpoint, size_t last) {
  return SiteJudge(run, checkpoint, last).find();
}

std::vector<Cause> find_unexamined(const Run& run, std::optional<uint64_t> examined_gc) {
  const LevelLog& log = run.history.contexts();
  const std::span<const LevelLog::Checkpoint> checkpoints = log.checkpoints();
  size_t end = checkpoints.size();
  while (end > 0 && checkpoints[end - 1].is_exact) --end;
  size_t first = 0;
  while (examined_gc && first < end && checkpoints[first].gc <= *examined_gc) ++first;
  if (first >= end) return {};

  // Garbage piles up between majors, but it did so before.
  std::vector<Amount> gains = log.levels_at(end - 1);
  if (first > 0) {
    const std::vector<Amount> before = log.levels_at(first - 1);
    const std::vector<uint64_t> peaks = log.peaks_until(first - 1);
    for (ContextId context = 0; context < gains.size(); ++context) {
      Amount& gain = gains[context];
      gain = gain.bytes <= 2 * peaks[context]
                 ? Amount()
                 : Amount{excess(gain.objects, before[context].objects),
                          gain.bytes - before[context].bytes};
    }
  }
  // If the exit has examined them since, only those count that it freed and that had all survived
  // until then, as those of Main's locals do. SGen frees a large object only in a major.
  const bool has_exited = end < checkpoints.size();
  for (ContextId context = 0; has_exited && context < gains.size(); ++context) {
    const Counters now = run.profile.counters(context);
    const Amount& gain = gains[context];
    if (now.live_bytes * 2 > gain.bytes || gain.bytes * 3 < now.allocated_bytes * 2 ||
        gain.bytes > gain.objects * kMaxSmallObjectBytes) {
      gains[context] = {};
    }
  }
  const SiteGrouper grouper(run.symbols, run.charging);
  const std::vector<SiteGroup> groups = largest(grouper.group(sites_with(gains)));
  std::vector<Cause> causes;
  for (const std::vector<size_t>& set : grouper.join(groups)) {
    std::vector<const SiteGroup*> members;
    for (const size_t index : set) members.push_back(&groups[index]);
    Cause& cause = causes.emplace_back(grouper.describe(members));
    cause.growth = {Trend::kUnproven, Pattern::kSparse,
                    first > 0 ? checkpoints[first - 1].at : run.timeline.start(),
                    checkpoints[end - 1].at};
    cause.doubt = Doubt::kUnexamined;
    cause.is_freed_at_end = has_exited;
    cause.gc = checkpoints[end - 1].gc;
    cause.growth_bytes = cause.live_bytes;
    identify(run, cause);
  }
  return causes;
}

}  // namespace heapbuddy
