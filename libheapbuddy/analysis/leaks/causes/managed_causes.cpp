#include "libheapbuddy/analysis/leaks/causes/managed_causes.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "libheapbuddy/analysis/leaks/causes/holder_causes.h"
#include "libheapbuddy/analysis/leaks/causes/site_causes.h"
#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

// What a program frees after this share of its work is taken for its cleaning up. A census before
// it no longer speaks for the run.
constexpr double kLateShare = 0.85;

// A moment at which the heap was examined.
struct Look : Examination {
  size_t index;
  bool is_after_main;
  bool is_unload = false;
};

bool is_late(const Run& run, const Instant& at) {
  return run.timeline.at_time(at.time_us).allocations >=
         std::lerp(run.timeline.start().allocations, run.timeline.end().allocations, kLateShare);
}

// A program that cleans up before it exits, or whose Main has returned, has lost its leak by the
// last look. These are the earlier ones that may still show it: the largest of the late ones, and
// the last before the exit.
std::vector<size_t> looks_before_clean_up(const Run& run, std::span<const Look> looks) {
  if (!run.may_have_cleaned_up() || looks.size() < 2) return {};
  const Look* largest = nullptr;
  const Look* before_exit = nullptr;
  for (const Look& look : looks.first(looks.size() - 1)) {
    if (is_late(run, look.at) && (largest == nullptr || look.live_bytes >= largest->live_bytes)) {
      largest = &look;
    }
    if (looks.back().is_after_main && !look.is_after_main) before_exit = &look;
  }
  std::vector<size_t> indices;
  // A host frees its scene before it unloads the program, and neither takes any work.
  if (before_exit != nullptr && before_exit->is_unload && is_late(run, before_exit->at)) {
    constexpr double kAllWork = 0.99;
    indices.push_back(before_exit->index);
    const double work = before_exit->at.work;
    while (before_exit != looks.data() && before_exit->at.work > kAllWork * work) --before_exit;
  }
  if (before_exit != nullptr && before_exit->at.work * 2 >= looks.back().at.work &&
      (is_late(run, before_exit->at) || before_exit->at.time_us * 2 >= looks.back().at.time_us)) {
    indices.push_back(before_exit->index);
  }
  if (largest != nullptr && largest != before_exit) indices.push_back(largest->index);
  std::ranges::sort(indices, std::greater());
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  return indices;
}

// The last look may come in the middle of a clean-up, or just after an eviction. One reading cannot
// tell which, so it leaves the growth before it unproven.
void add_partly_freed(Cause cause, std::vector<Cause>& causes) {
  const auto is_same = [&](const Cause& other) {
    return other.ids.front() == cause.ids.front() || other.type == cause.type;
  };
  const auto is_reported = [&](const Cause& other) { return is_same(other) && other.grows(); };
  if (!cause.has_shrunk_at_end || cause.growth.trend != Trend::kGrowing ||
      std::ranges::any_of(causes, is_reported)) {
    return;
  }
  std::erase_if(causes, [&](const Cause& other) { return other.ids.front() == cause.ids.front(); });
  cause.growth.trend = Trend::kUnproven;
  cause.doubt = Doubt::kShrunk;
  causes.push_back(std::move(cause));
}

// Takes what an earlier look shows to have grown and the last look has lost.
void add_freed(std::vector<Cause> earlier, std::vector<Cause>& causes) {
  for (Cause& cause : earlier) {
    if (!cause.is_freed_at_end) {
      add_partly_freed(std::move(cause), causes);
      continue;
    }
    if (!cause.grows() && !cause.is_unloaded) continue;
    // A collection that was cleared keeps its array.
    const auto is_same = [&](const Cause& other) { return other.ids.front() == cause.ids.front(); };
    std::erase_if(causes, [&](const Cause& other) {
      return is_same(other) && (!other.is_freed_at_end || other.growth.trend < cause.growth.trend);
    });
    if (std::ranges::none_of(causes, is_same)) causes.push_back(std::move(cause));
  }
}

std::vector<Look> looks_of(const Run& run, std::span<const IndexedCensus> censuses) {
  std::vector<Look> looks;
  for (const IndexedCensus& census : censuses) {
    const CollectionEntry* const collection = run.profile.find_collection(census.head.collection);
    looks.push_back({{census.head.collection, census.instant(), census.head.reachable.bytes},
                     looks.size(),
                     census.head.trigger == CensusTrigger::kExit ||
                         (collection != nullptr && is_after_main(*collection)),
                     census.head.trigger == CensusTrigger::kUnload});
  }
  return looks;
}

std::vector<Cause> find_by_holders(const Run& run, std::span<const IndexedCensus> censuses,
                                   std::span<const Look> looks) {
  const auto find_at = [&](size_t index) {
    const HolderHistory history(censuses.first(index + 1), run.timeline, run.history.contexts(),
                                run.profile.process.sampling);
    return find_holder_causes(run, history, censuses.back());
  };
  std::vector<Cause> causes = find_at(censuses.size() - 1);
  for (const size_t index : looks_before_clean_up(run, looks)) {
    add_freed(find_at(index), causes);
  }
  return causes;
}

std::vector<Look> majors_of(const Run& run) {
  std::vector<Look> looks;
  const auto& checkpoints = run.history.contexts().checkpoints();
  for (size_t index = 0; index < checkpoints.size(); ++index) {
    if (!checkpoints[index].is_exact) continue;
    const CollectionEntry* const collection = run.profile.find_collection(checkpoints[index].gc);
    looks.push_back({{checkpoints[index].gc, checkpoints[index].at,
                      collection != nullptr ? collection->after.live_bytes : 0},
                     index,
                     collection != nullptr && is_after_main(*collection)});
  }
  // Mono's shutdown frees what the threads held, so its first collection counts for it.
  while (looks.size() > 1 && looks[looks.size() - 2].is_after_main) looks.pop_back();
  return looks;
}

std::vector<Cause> find_by_sites(const Run& run, std::span<const Look> majors) {
  std::vector<Cause> causes = find_site_causes(run, majors.back().index, majors.back().index);
  for (const size_t index : looks_before_clean_up(run, majors)) {
    add_freed(find_site_causes(run, index, majors.back().index), causes);
  }
  return causes;
}

uint64_t bytes_from(const std::unordered_set<ContextId>& contexts, const IndexedCensus& census) {
  uint64_t bytes = 0;
  for (const CensusOrigin& origin : census.origins) {
    if (origin.context && contexts.contains(*origin.context)) bytes += origin.amount.bytes;
  }
  return bytes;
}

// Gives a holder the later figures of its sites, if it was the only one to have their objects.
void bring_up_to_date(const Cause& later, const IndexedCensus& census, std::vector<Cause>& held) {
  const auto then = static_cast<double>(bytes_from(growing_contexts({&later, 1}), census));
  const auto cause = std::ranges::find_if(held, [&](const Cause& one) {
    return one.grows() && one.type == later.type && one.gc == census.head.collection &&
           one.gc < later.gc && share_in(later, growing_contexts({&one, 1})) >= 0.5 &&
           kLateShare * then <= static_cast<double>(one.live_bytes);
  });
  if (cause == held.end()) return;
  Cause now = later;
  now.growth_bytes = std::min(cause->growth_bytes, later.growth_bytes);
  now.later_growth_bytes = later.growth_bytes - now.growth_bytes;
  std::tie(now.ids, now.holders, now.shape, now.root_kind, now.expiry) =
      std::tie(cause->ids, cause->holders, cause->shape, cause->root_kind, cause->expiry);
  std::tie(now.is_own, now.has_own_names, now.has_own_holder) =
      std::tie(cause->is_own, cause->has_own_names, cause->has_own_holder);
  now.has_library_holder = cause->has_library_holder;
  if (cause->adding_site) now.adding_site = cause->adding_site;
  if (now.growth.trend >= cause->growth.trend) *cause = std::move(now);
}

}  // namespace

ManagedCauses find_managed_causes(const Run& run, std::span<const IndexedCensus> censuses) {
  const std::vector<Look> looks = looks_of(run, censuses);
  const std::vector<Look> majors = majors_of(run);
  ManagedCauses found;
  for (const std::vector<Look>* some : {&looks, &majors}) {
    for (const Look& look : *some) {
      if (!look.is_after_main && (!found.before_exit || look.gc > found.before_exit->gc)) {
        found.before_exit = look;
      }
    }
  }
  if (!looks.empty()) {
    found.structures = find_by_holders(run, censuses, looks);
    found.latest = looks.back();
    found.has_holders = true;
  }
  if (majors.empty()) return found;
  const Instant& major = majors.back().at;
  const bool is_outdated = looks.empty() || (looks.back().at.work < kLateShare * major.work &&
                                             looks.back().at.time_us < kLateShare * major.time_us);
  if (!is_outdated && censuses.size() >= kMinReadings) return found;

  std::vector<Cause> by_sites = find_by_sites(run, majors);
  if (is_outdated) {
    const std::unordered_set<ContextId> growing = growing_contexts(by_sites);
    std::erase_if(found.structures, [&](const Cause& cause) {
      return cause.grows() && !cause.sites.empty() && share_in(cause, growing) < 0.25;
    });
    found.latest = majors.back();
    found.has_holders = false;
  }
  for (const Cause& later : by_sites) {
    if (later.grows() && !censuses.empty()) {
      bring_up_to_date(later, censuses.back(), found.structures);
    }
  }
  const std::unordered_set<ContextId> explained = growing_contexts(found.structures);
  for (Cause& cause : by_sites) {
    // The census has judged what has not grown since.
    const bool has_grown =
        !censuses.empty() && amount_at(cause.sizes, looks.back().at.time_us) <
                                 kLateShare * static_cast<double>(cause.live_bytes);
    const bool is_news = censuses.empty() ||
                         (cause.grows() && ((is_outdated && has_grown) || cause.is_freed_at_end));
    if (is_news && share_in(cause, explained) < 0.5) found.structures.push_back(std::move(cause));
  }
  return found;
}

}  // namespace heapbuddy
