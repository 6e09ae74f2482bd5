#include "libheapbuddy/analysis/leaks/verdict.h"

#include <algorithm>
#include <optional>

#include "libheapbuddy/analysis/leaks/context_series.h"
#include "libheapbuddy/analysis/leaks/growing_part.h"
#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

// A leak repeats one action, and piles up the few types and sites of that. A program that works
// through an input builds a model of it, out of many.
constexpr size_t kMinWorkingSetTypes = 8;
constexpr size_t kMinWorkingSetSites = 100;

// A sampled run must be able to show a leak of a tenth of its heap, or of 1 MB, in this many
// samples.
constexpr uint64_t kMinSamples = 8;

// A server repeats the same work all through its run. A batch program goes on to other work, so
// most of what it allocates later comes from contexts that it had not used.
bool works_in_phases(const Profile& profile) {
  const uint64_t all = profile.usage.allocated_bytes;
  const ContextSeries series = measure_series(profile, {}, 0);
  const auto early = std::ranges::find_if(
      series.readings, [&](const Reading& reading) { return reading.allocated_bytes >= all / 3; });
  if (early == series.readings.end()) return false;
  uint64_t new_bytes = 0;
  for (ContextId context = early->contexts; context < profile.accountants.size(); ++context) {
    new_bytes += profile.counters(context).allocated_bytes;
  }
  return new_bytes * 2 > excess(all, early->allocated_bytes);
}

bool is_examined_lately(const Profile& profile, const Diagnosis& diagnosis) {
  if (!diagnosis.gc) return false;
  if (is_after_main(*profile.find_collection(*diagnosis.gc))) return true;
  const Usage& then = profile.find_collection(*diagnosis.gc)->after;
  // Garbage makes up some of what later minors leave, but it did so before.
  uint64_t earlier_peak = 0;
  for (const Collection& one : profile.collections) {
    if (one.number <= *diagnosis.gc) earlier_peak = std::max(earlier_peak, one.after.live_bytes);
  }
  const bool has_surged =
      profile.collections.back().after.live_bytes > 2 * earlier_peak + (256 << 10);
  return !has_surged && share_of(then.allocated_bytes, profile.usage.allocated_bytes) >= 0.7;
}

// Garbage only adds to what a collection leaves, so minors can prove that nothing grew.
bool is_flat_by_minors(const Profile& profile) {
  const auto& collections = profile.collections;
  if (collections.size() < 8) return false;
  const Usage& early = std::ranges::lower_bound(collections, (collections.back().number + 1) / 4,
                                                {}, &Collection::number)
                           ->after;
  const Usage& last = collections.back().after;
  const auto is_major = [](const Collection& one) { return one.kind == CollectionKind::kMajor; };
  return std::ranges::none_of(collections, is_major) &&
         last.live_bytes < early.live_bytes + kMinLeakBytes;
}

// Without a collection before the exit, nothing shows what Main's locals held.
bool is_first_collected_at_exit(const Profile& profile) {
  constexpr uint64_t kMinBytes = 1 << 20;
  return !profile.collections.empty() && is_after_main(profile.collections.front()) &&
         profile.collections.front().freed_bytes >= kMinBytes;
}

// A moment that the user chose is the end of what was asked about.
bool ends_before_its_run(const Profile& profile) {
  return (profile.state == LogState::kAbandoned || profile.state == LogState::kCutShort) &&
         !profile.stopped_at && !profile.stopped_after;
}

Obstacle obstacle_of(const Profile& profile, const Diagnosis& diagnosis) {
  if (ends_before_its_run(profile)) return Obstacle::kEndsEarly;
  if (diagnosis.match && !diagnosis.match->is_found) return Obstacle::kNothingMatches;
  if (diagnosis.outside_heap) return Obstacle::kOutsideHeap;
  if (diagnosis.growing_part) return Obstacle::kGrowingPart;
  if (profile.resources.has_gaps) return Obstacle::kResourceGaps;
  if (!is_examined_lately(profile, diagnosis) && !is_flat_by_minors(profile)) {
    const bool has_major =
        !profile.collections.empty() && profile.collections.back().kind == CollectionKind::kMajor;
    return !diagnosis.gc && has_major ? Obstacle::kTooFewMajors : Obstacle::kNoMajor;
  }
  if (!diagnosis.unproven.empty()) {
    const Cause& first = diagnosis.unproven.front();
    if (first.kind != CauseKind::kManaged ||
        profile.find_collection(first.gc)->kind == CollectionKind::kMajor) {
      return Obstacle::kUnclear;
    }
    return first.finding.is_freed_at_end ? Obstacle::kFreedUnexamined : Obstacle::kNoMajor;
  }
  if (is_first_collected_at_exit(profile)) return Obstacle::kFreedUnexamined;
  const uint64_t live_bytes =
      diagnosis.gc ? profile.find_collection(*diagnosis.gc)->after.live_bytes : 0;
  if (profile.process.sample_bytes > std::max<uint64_t>(1 << 20, live_bytes / 10) / kMinSamples) {
    return Obstacle::kTooFewSamples;
  }
  return Obstacle::kNone;
}

}  // namespace

void set_working_set_aside(const Profile& profile, Diagnosis& diagnosis) {
  if (profile.state != LogState::kComplete) return;
  if (diagnosis.causes.empty() && diagnosis.unproven.empty()) return;
  const bool has_phases = works_in_phases(profile);
  const auto is_temporary = [&](const Cause& cause) {
    return has_phases || cause.finding.is_freed_at_end || cause.root_kind == RootKind::kStack;
  };
  const Cause* largest = nullptr;
  uint64_t bytes = 0;
  size_t type_count = 0;
  size_t site_count = 0;
  for (const auto* causes : {&diagnosis.causes, &diagnosis.unproven}) {
    for (const Cause& cause : *causes) {
      if (!is_temporary(cause)) continue;
      bytes += cause.live_bytes;
      type_count += cause.type_count;
      site_count += cause.sites.size();
      if (largest == nullptr || cause.live_bytes > largest->live_bytes) largest = &cause;
    }
  }
  if (type_count < kMinWorkingSetTypes || site_count < kMinWorkingSetSites) return;
  diagnosis.working_set = *largest;
  diagnosis.working_set->live_bytes = bytes;
  diagnosis.working_set->type_count = type_count;
  for (auto* causes : {&diagnosis.causes, &diagnosis.unproven}) {
    std::erase_if(*causes, is_temporary);
  }
}

void give_verdict(const Profile& profile, Diagnosis& diagnosis) {
  if (const std::optional<ProcessGrowth> growth = process_growth(profile);
      growth && growth->is_mostly_outside() && profile.resources.samples.empty()) {
    diagnosis.outside_heap = growth;
  }
  // A cause that --match left out may well be what grew.
  const bool is_explained = diagnosis.match && diagnosis.match->other_causes != 0;
  diagnosis.growing_part = is_explained ? std::nullopt : find_growing_part(profile);
  diagnosis.obstacle = Obstacle::kNone;
  if (profile.impossible_usage) {
    diagnosis.causes.clear();
    diagnosis.unproven.clear();
    diagnosis.not_leaks.clear();
    diagnosis.obstacle = Obstacle::kMissedCollections;
  } else if (diagnosis.causes.empty()) {
    diagnosis.obstacle = obstacle_of(profile, diagnosis);
  }
  if (diagnosis.obstacle == Obstacle::kGrowingPart) {
    // A structure that is large enough may be the one that is being filled.
    std::erase_if(diagnosis.not_leaks, [&](const Cause& cause) {
      return cause.live_bytes >= diagnosis.growing_part->bytes;
    });
  }
  diagnosis.verdict = !diagnosis.causes.empty()               ? LeakVerdict::kLeak
                      : diagnosis.obstacle == Obstacle::kNone ? LeakVerdict::kNone
                                                              : LeakVerdict::kUnknown;
}

}  // namespace heapbuddy
