#include "libheapbuddy/analysis/leaks/census_causes.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include "libheapbuddy/analysis/leaks/site_groups.h"

namespace heapbuddy {
namespace {

using Trend = Finding::Trend;

constexpr size_t kMaxGroups = 300;
constexpr size_t kMaxPools = 100;
constexpr size_t kMaxSteadyGroups = 24;
constexpr uint64_t kMaxBuffers = 4;

// All groups of each type that has several. A leak spread over many lines shows only in these.
std::vector<SiteGroup> pools_of(const Symbols& symbols, const std::vector<SiteGroup>& groups) {
  std::map<TypeId, std::pair<size_t, SiteGroup>> by_type;
  for (const SiteGroup& group : groups) {
    // Mono makes one of these at the first use of each type, so a warm-up spreads them everywhere.
    if (symbols.type_name(group.type) == "System.RuntimeType") continue;
    auto& [count, pool] = by_type[group.type];
    ++count;
    pool.type = group.type;
    pool.amount += group.amount;
    pool.sites.insert(pool.sites.end(), group.sites.begin(), group.sites.end());
  }
  std::vector<SiteGroup> pools;
  for (auto& [type, entry] : by_type) {
    if (entry.first > kMaxBuffers && entry.second.amount.bytes >= kMinLeakBytes) {
      pools.push_back(std::move(entry.second));
    }
  }
  std::ranges::stable_sort(pools, std::greater(),
                           [](const SiteGroup& pool) { return pool.amount.bytes; });
  pools.resize(std::min(pools.size(), kMaxPools));
  return pools;
}

class CensusJudge {
 public:
  CensusJudge(const Profile& profile, const SurvivorTable& census, const Charging& charging)
      : profile_(profile),
        census_(census),
        charging_(charging),
        grouper_(profile.symbols, charging) {}

  std::vector<Cause> find(const std::function<bool(ContextId)>& is_wanted) {
    choose_groups(is_wanted);
    add_births();
    lend_members_to_buffers();
    findings_ = judge_candidates(profile_, census_.gc, candidates_, charging_);
    settle_pools();
    std::vector<Cause> causes;
    for (const Trend trend :
         {Trend::kGrowing, Trend::kUnclear, Trend::kTurnover, Trend::kStopped}) {
      add_causes(trend, causes);
    }
    return causes;
  }

 private:
  bool is_buffer(size_t index) const { return groups_[index].amount.objects <= kMaxBuffers; }

  void choose_groups(const std::function<bool(ContextId)>& is_wanted) {
    std::vector<Amount> amounts(profile_.symbols.context_count());
    for (const Survivors& entry : census_.entries) {
      amounts[entry.context] += {entry.objects, entry.bytes};
    }
    std::vector<SiteAmount> sites;
    for (ContextId context = 0; context < amounts.size(); ++context) {
      if (amounts[context].bytes != 0 && is_wanted(context)) {
        sites.push_back({context, amounts[context]});
      }
    }
    groups_ = grouper_.group(sites);
    std::vector<SiteGroup> pools = pools_of(profile_.symbols, groups_);
    // A small group cannot be a leak, but may be part of one.
    std::erase_if(groups_,
                  [](const SiteGroup& group) { return group.amount.bytes < kMinLeakBytes / 4; });
    groups_.resize(std::min(groups_.size(), kMaxGroups));
    first_pool_ = groups_.size();
    std::ranges::move(pools, std::back_inserter(groups_));
  }

  void add_births() {
    candidates_.resize(groups_.size());
    for (Candidate& candidate : candidates_) candidate.is_reachable = false;
    std::unordered_multimap<ContextId, size_t> groups_of;
    for (size_t index = 0; index < groups_.size(); ++index) {
      for (const SiteAmount& site : groups_[index].sites) {
        groups_of.emplace(site.context, index);
        candidates_[index].contexts.push_back(site.context);
      }
    }
    for (const Survivors& entry : census_.entries) {
      for (auto [group, end] = groups_of.equal_range(entry.context); group != end; ++group) {
        Candidate& candidate = candidates_[group->second];
        candidate.members.bands[entry.age_band] += {entry.objects, entry.bytes};
        candidate.contents.bands[entry.age_band] += {entry.objects, entry.bytes};
        const uint64_t bytes =
            entry.objects == 0 ? groups_[group->second].amount.bytes : entry.bytes / entry.objects;
        if (group->second < first_pool_ && bytes >= candidate.buffer.bytes &&
            (is_buffer(group->second) || is_storage(profile_.symbols, entry.context))) {
          candidate.buffer = {bytes, entry.age_band, entry.context};
        }
      }
    }
  }

  // Alone, the array of a full cache looks like one that will double again, and a queue's members
  // do not show that it has outgrown its array. So the two are judged together.
  void lend_members_to_buffers() {
    for (size_t buffer = 0; buffer < first_pool_; ++buffer) {
      const SiteGroup& storage = groups_[buffer];
      if (!is_buffer(buffer) || !is_storage(profile_.symbols, storage.sites.front().context)) {
        continue;
      }
      std::optional<size_t> best;
      for (size_t other = 0; other < first_pool_; ++other) {
        if (groups_[other].amount.objects < 12) continue;
        if (grouper_.stores(storage, groups_[other])) {
          best = other;
          break;
        }
        if (!best && (grouper_.is_beneath(storage, groups_[other]) ||
                      grouper_.is_beneath(groups_[other], storage))) {
          best = other;
        }
      }
      if (!best) continue;
      Candidate& members = candidates_[*best];
      candidates_[buffer].members = members.members;
      candidates_[buffer].contexts = members.contexts;
      if (candidates_[buffer].buffer.bytes > members.buffer.bytes) {
        members.buffer = candidates_[buffer].buffer;
      }
    }
  }

  // A pool stands for its groups only if it grows by far more than those that grow themselves.
  void settle_pools() {
    for (size_t pool = first_pool_; pool < groups_.size(); ++pool) {
      uint64_t explained = 0;
      for (size_t index = 0; index < first_pool_; ++index) {
        if (groups_[index].type == groups_[pool].type &&
            findings_[index].trend >= Trend::kTurnover) {
          explained += growth_of(index);
        }
      }
      if (findings_[pool].trend != Trend::kGrowing || explained * 2 >= growth_of(pool)) {
        findings_[pool] = {};
        continue;
      }
      for (size_t index = 0; index < first_pool_; ++index) {
        if (groups_[index].type == groups_[pool].type) findings_[index] = {};
      }
    }
  }

  uint64_t growth_of(size_t index) const {
    return candidates_[index]
        .contents.sum(findings_[index].first_band, findings_[index].end_band)
        .bytes;
  }

  void add_causes(Trend trend, std::vector<Cause>& causes) const {
    std::vector<size_t> indices;
    std::vector<SiteGroup> groups;
    for (size_t index = 0; index < groups_.size(); ++index) {
      if (findings_[index].trend != trend ||
          (trend < Trend::kUnclear && indices.size() == kMaxSteadyGroups)) {
        continue;
      }
      indices.push_back(index);
      groups.push_back(groups_[index]);
    }
    for (const std::vector<size_t>& set : grouper_.join(groups)) {
      std::vector<const SiteGroup*> members;
      uint64_t growth_bytes = 0;
      for (const size_t member : set) {
        members.push_back(&groups[member]);
        growth_bytes += growth_of(indices[member]);
      }
      Cause& cause = causes.emplace_back(grouper_.describe(members));
      const size_t leading = *std::ranges::max_element(set, {}, [&](size_t member) {
        return std::pair(!is_buffer(indices[member]), groups[member].amount.bytes);
      });
      cause.finding = findings_[indices[leading]];
      cause.gc = census_.gc;
      cause.is_spread = indices[leading] >= first_pool_;
      cause.growth_bytes = growth_bytes;
      if (cause.shape == Shape::kUnknown && cause.finding.sign == Finding::Sign::kBacklog) {
        cause.shape = Shape::kBacklog;
      }
    }
  }

  const Profile& profile_;
  const SurvivorTable& census_;
  const Charging& charging_;
  const SiteGrouper grouper_;
  // Parallel lists: the groups, then the pools.
  std::vector<SiteGroup> groups_;
  std::vector<Candidate> candidates_;
  std::vector<Finding> findings_;
  size_t first_pool_ = 0;
};

}  // namespace

std::vector<Cause> find_census_causes(const Profile& profile, const SurvivorTable& census,
                                      const Charging& charging,
                                      const std::function<bool(ContextId)>& is_wanted) {
  return CensusJudge(profile, census, charging).find(is_wanted);
}

}  // namespace heapbuddy
