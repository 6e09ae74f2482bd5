#include "libheapbuddy/analysis/leaks/suspects.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "libheapbuddy/analysis/heap/holders.h"
#include "libheapbuddy/model/caveats.h"

namespace heapbuddy {
namespace {

using Checkpoints = std::span<const LiveHistory::Checkpoint>;

constexpr size_t kMaxShutdownRepeats = 3;

// A shutdown collects several times with next to nothing allocated in between. Keeps the first.
Checkpoints without_shutdown_repeats(const Profile& profile, Checkpoints checkpoints) {
  const auto last = std::find_if(checkpoints.begin(), checkpoints.end(), [&](const auto& one) {
    const CollectionEntry* const collection = profile.find_collection(one.gc);
    return collection != nullptr && is_after_main(*collection);
  });
  if (last != checkpoints.end()) checkpoints = {checkpoints.begin(), last + 1};
  if (checkpoints.size() < 2) return checkpoints;
  std::vector<uint64_t> per_round = {checkpoints.front().allocated_bytes};
  for (size_t i = 1; i < checkpoints.size(); ++i) {
    per_round.push_back((checkpoints[i].allocated_bytes - checkpoints[i - 1].allocated_bytes) /
                        (checkpoints[i].round - checkpoints[i - 1].round));
  }
  std::vector<uint64_t> sorted = per_round;
  std::sort(sorted.begin(), sorted.end());
  const uint64_t next_to_nothing = sorted[sorted.size() / 2] / 8;
  size_t size = checkpoints.size();
  while (size > 1 && checkpoints.size() - size < kMaxShutdownRepeats &&
         per_round[size - 1] < next_to_nothing) {
    --size;
  }
  return checkpoints.first(size);
}

struct SiteDifference {
  uint64_t site;  // type and charged stack
  size_t checkpoint;
  const LiveHistory::Difference* difference;
};

std::vector<SiteDifference> differences_by_site(const Symbols& symbols, Checkpoints checkpoints,
                                                const std::vector<StackId>& charged) {
  std::vector<SiteDifference> differences;
  for (size_t index = 0; index < checkpoints.size(); ++index) {
    for (const LiveHistory::Difference& difference : checkpoints[index].differences) {
      const auto [type, stack] = symbols.context(difference.context);
      differences.push_back({uint64_t{type} << 32 | charged[stack], index, &difference});
    }
  }
  std::sort(differences.begin(), differences.end(),
            [](const auto& one, const auto& other) { return one.site < other.site; });
  return differences;
}

LeakSuspect examine(std::span<const SiteDifference> differences, Checkpoints checkpoints,
                    bool ends_in_shutdown, uint64_t sample_bytes) {
  std::vector<LiveHistory::Live> levels(checkpoints.size());
  for (const SiteDifference& one : differences) levels[one.checkpoint] += one.difference->live;
  for (size_t i = 1; i < levels.size(); ++i) levels[i] += levels[i - 1];
  // A fall at the shutdown is ignored, because Main's locals are dead by then.
  if (ends_in_shutdown && levels.back().bytes <= levels[levels.size() - 2].bytes) levels.pop_back();

  std::vector<GrowthPoint> points;
  LeakSuspect suspect;
  for (size_t i = 0; i < levels.size(); ++i) {
    points.push_back({checkpoints[i].round, checkpoints[i].gc + 1, levels[i].bytes});
    suspect.series.push_back(levels[i].bytes);
  }
  const LiveHistory::Checkpoint& last = checkpoints[levels.size() - 1];
  const Counters live = levels.back().at(last.gc + 1);
  suspect.growth =
      judge_growth(std::move(points), live.live_objects, live.live_weight, sample_bytes);
  suspect.type = static_cast<TypeId>(differences.front().site >> 32);
  suspect.stack = static_cast<StackId>(differences.front().site);
  suspect.gc = last.gc;
  suspect.live_objects = live.live_objects;
  suspect.live_bytes = live.live_bytes;
  suspect.average_age = live.average_live_age();
  // A site that began high may have shed a start-up load before it began to leak.
  suspect.growth_bytes = std::max(live.live_bytes - std::min(live.live_bytes, levels.front().bytes),
                                  suspect.growth.late_bytes);
  if (const uint64_t since = checkpoints[suspect.growth.warmed_up].time_us; last.time_us > since) {
    suspect.bytes_per_second = static_cast<double>(suspect.growth.late_bytes) * 1e6 /
                               static_cast<double>(last.time_us - since);
  }
  return suspect;
}

// The array of a full cache looks like one that will double again. It is dismissed if other objects
// from the same method levelled off after its last step.
void dismiss_storage_of_full_caches(const Symbols& symbols, std::vector<LeakSuspect>& suspects) {
  const std::vector<StackId> own = charged_stacks(symbols, {{}, true});
  const auto method_of = [&](const LeakSuspect& suspect) {
    return innermost_method(symbols, own[suspect.stack]);
  };
  std::map<MethodId, uint64_t> full_rounds;
  for (const LeakSuspect& suspect : suspects) {
    if (suspect.growth.trend != SiteTrend::kLevelledOff) continue;
    uint64_t& round = full_rounds[method_of(suspect)];
    round = std::max(round, suspect.growth.full_round);
  }
  for (LeakSuspect& suspect : suspects) {
    const auto full = full_rounds.find(method_of(suspect));
    // A tenth of the cache was still to come at its full_round, and may have caused the step.
    if (suspect.growth.is_buffer && full != full_rounds.end() &&
        suspect.growth.full_round <= full->second + full->second / 8 + 1) {
      suspect.growth.trend = SiteTrend::kLevelledOff;
    }
  }
}

void attach_contexts(const Symbols& symbols, const std::vector<StackId>& charged,
                     std::vector<LeakSuspect>& suspects) {
  std::map<std::pair<TypeId, StackId>, LeakSuspect*> by_site;
  for (LeakSuspect& suspect : suspects) by_site[{suspect.type, suspect.stack}] = &suspect;
  for (ContextId context = 0; context < symbols.context_count(); ++context) {
    const auto [type, stack] = symbols.context(context);
    const auto found = by_site.find({type, charged[stack]});
    if (found != by_site.end()) found->second->contexts.push_back(context);
  }
}

}  // namespace

GrowingSites find_growing_sites(const Profile& profile, const LiveHistory& history,
                                const Charging& charging, const std::string& match) {
  require_contexts(profile, "looking for leaks");
  const bool ends_in_shutdown = profile.state == LogState::kComplete && !profile.stopped_after;
  const Checkpoints checkpoints = comparable_checkpoints(profile, history);

  GrowingSites leaks;
  leaks.majors = checkpoints.empty() ? 0 : checkpoints.back().round + 1;
  for (const auto& checkpoint : checkpoints) leaks.times_us.push_back(checkpoint.time_us);
  if (!leaks.is_conclusive()) return leaks;

  const Symbols& symbols = profile.symbols;
  const std::vector<StackId> charged = charged_stacks(symbols, charging);
  const auto differences = differences_by_site(symbols, checkpoints, charged);
  std::vector<LeakSuspect>& suspects = leaks.suspects;
  for (auto first = differences.begin(); first != differences.end();) {
    const auto end = std::find_if(first, differences.end(),
                                  [&](const auto& other) { return other.site != first->site; });
    LeakSuspect suspect =
        examine({first, end}, checkpoints, ends_in_shutdown, profile.process.sample_bytes);
    if (suspect.growth.trend != SiteTrend::kNone) suspects.push_back(std::move(suspect));
    first = end;
  }
  dismiss_storage_of_full_caches(symbols, suspects);

  const SiteMatcher matcher(symbols, match);
  std::erase_if(suspects, [&](const LeakSuspect& suspect) {
    return suspect.growth.trend == SiteTrend::kLevelledOff ||
           !matcher.matches(suspect.type, suspect.stack);
  });
  std::sort(suspects.begin(), suspects.end(), [](const auto& one, const auto& other) {
    return std::tie(other.growth.trend, other.growth.late_bytes, one.type, one.stack) <
           std::tie(one.growth.trend, one.growth.late_bytes, other.type, other.stack);
  });
  attach_contexts(symbols, charged, suspects);
  return leaks;
}

void add_holders(const HeapGraph& graph, GrowingSites& leaks) {
  leaks.dump = graph.header.number;
  if (leaks.suspects.empty()) return;
  std::vector<std::vector<ContextId>> context_sets;
  for (const LeakSuspect& suspect : leaks.suspects) context_sets.push_back(suspect.contexts);
  std::vector<std::optional<std::string>> holders = find_holders(graph, context_sets);
  for (size_t i = 0; i < holders.size(); ++i) leaks.suspects[i].held_by = std::move(holders[i]);
}

Checkpoints comparable_checkpoints(const Profile& profile, const LiveHistory& history) {
  const bool ends_in_shutdown = profile.state == LogState::kComplete && !profile.stopped_after;
  return ends_in_shutdown ? without_shutdown_repeats(profile, history.checkpoints())
                          : history.checkpoints();
}

}  // namespace heapbuddy
