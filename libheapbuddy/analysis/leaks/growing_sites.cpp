#include "libheapbuddy/analysis/leaks/growing_sites.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "libheapbuddy/analysis/leaks/series/censuses.h"
#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

constexpr uint64_t kMinSiteGrowthBytes = 256;

struct Moment {
  uint64_t gc;
  uint64_t time_us;
  std::vector<uint64_t> bytes;  // by set of contexts
};

using Sets = std::vector<std::vector<uint32_t>>;

std::vector<Moment> at_majors(const Profile& profile, const LevelLog& log, const Sets& sets) {
  const std::vector<std::vector<Amount>> levels = log.levels_of(sets);
  std::vector<Moment> moments;
  for (size_t index = 0; index < log.checkpoints().size(); ++index) {
    const LevelLog::Checkpoint& checkpoint = log.checkpoints()[index];
    if (!checkpoint.is_exact || checkpoint.gc < profile.first_collection()) continue;
    moments.push_back({checkpoint.gc, whole(checkpoint.at.time_us), {}});
    for (const std::vector<Amount>& set : levels) moments.back().bytes.push_back(set[index].bytes);
  }
  return moments;
}

std::vector<Moment> at_censuses(const std::vector<PackedCensus>& censuses, const Sets& sets) {
  std::unordered_multimap<uint64_t, size_t> sets_of;
  for (size_t set = 0; set < sets.size(); ++set) {
    for (const ContextId context : sets[set]) sets_of.emplace(context, set);
  }
  std::vector<Moment> moments;
  for (const PackedCensus& packed : censuses) {
    Moment& moment = moments.emplace_back(Moment{packed.head().collection, packed.head().time_us,
                                                 std::vector<uint64_t>(sets.size())});
    if (sets.empty()) continue;
    const Census census(packed);
    for (const CensusOrigin& origin : census.origins) {
      if (!origin.context) continue;
      for (auto [set, end] = sets_of.equal_range(*origin.context); set != end; ++set) {
        moment.bytes[set->second] += origin.amount.bytes;
      }
    }
  }
  return moments;
}

void add_history(const std::vector<Moment>& moments, size_t set, const Cause& cause,
                 GrowingSite& site) {
  const Moment* first = nullptr;
  for (const Moment& moment : moments) {
    if (moment.gc > cause.gc) break;
    site.series.push_back(moment.bytes[set]);
    if (moment.gc < cause.gc &&
        (first == nullptr || static_cast<double>(moment.time_us) <= cause.growth.start.time_us)) {
      first = &moment;
    }
  }
  // Other holders may have objects of the same site.
  const double share =
      site.series.empty() ? 1 : std::min(1.0, share_of(site.live.bytes, site.series.back()));
  const uint64_t before =
      first != nullptr ? whole(static_cast<double>(first->bytes[set]) * share) : 0;
  site.growth_bytes = excess(site.live.bytes, before);
  const double since_us = first != nullptr ? static_cast<double>(first->time_us) : 0;
  if (const double span_us = cause.growth.stop.time_us - since_us; span_us > 0) {
    site.bytes_per_second = static_cast<double>(site.growth_bytes) / span_us * 1e6;
  }
}

}  // namespace

GrowingSites growing_sites_of(const Profile& profile, const LiveHistory& history,
                              const Diagnosis& diagnosis, const Charging& charging) {
  const std::vector<StackId> charged = charged_stacks(profile.symbols, charging);
  std::vector<GrowingSite> sites;
  std::vector<const Cause*> causes;  // by site
  Sets sets;
  for (const Cause& cause : diagnosis.causes) {
    std::map<std::pair<TypeId, StackId>, size_t> indices;
    for (const SiteAmount& one : cause.sites) {
      const auto [type, stack] = profile.symbols.context(one.context);
      const auto [entry, is_new] = indices.try_emplace({type, charged[stack]}, sites.size());
      if (is_new) {
        GrowingSite& site = sites.emplace_back();
        site.type = type;
        site.stack = charged[stack];
        site.gc = cause.gc;
        site.average_age = profile.counters(one.context).average_live_age();
        site.is_between_steps = cause.growth.pattern == Pattern::kSteps;
        if (!cause.holders.empty()) {
          const bool is_static =
              cause.root_kind == RootKind::kStatic && cause.shape != Shape::kTimer;
          site.held_by = (is_static ? "static " : "") + cause.holders.front();
        }
        causes.push_back(&cause);
        sets.emplace_back();
      }
      sites[entry->second].live += one.amount;
      sets[entry->second].push_back(one.context);
    }
  }

  const std::vector<PackedCensus> censuses = chosen_censuses(profile);
  const std::vector<Moment> moments =
      censuses.size() > history.majors() && history.majors() < kMinReadings
          ? at_censuses(censuses, sets)
          : at_majors(profile, history.contexts(), sets);
  GrowingSites result;
  result.majors = history.majors();
  for (const Moment& moment : moments) result.times_us.push_back(moment.time_us);
  for (size_t index = 0; index < sites.size(); ++index) {
    add_history(moments, index, *causes[index], sites[index]);
    if (sites[index].growth_bytes >= kMinSiteGrowthBytes) {
      result.sites.push_back(std::move(sites[index]));
    }
  }
  return result;
}

}  // namespace heapbuddy
