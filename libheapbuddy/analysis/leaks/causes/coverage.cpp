#include "libheapbuddy/analysis/leaks/causes/coverage.h"

#include <algorithm>
#include <cmath>

#include "libheapbuddy/analysis/leaks/causes/site_causes.h"

namespace heapbuddy {
namespace {

// An examination after this share of the run's work speaks for the rest, but for what piled up
// since.
constexpr double kRecentShare = 0.7;
// A little garbage since a recent one is to be expected.
constexpr uint64_t kMinRecentBytes = 1 << 20;
constexpr uint64_t kMinUnexaminedBytes = 64 << 10;
// Without a census, a sampled run must be able to show a leak of a tenth of its heap, or of 1 MB,
// in this many samples.
constexpr uint64_t kMinSamples = 8;
// It takes this many to show a shape where nothing tells when the survivors were born.
constexpr uint64_t kMinMajors = 4;

bool is_recent(const Run& run, const std::optional<Examination>& examination) {
  return examination && examination->at.work >= std::lerp(run.timeline.start().work,
                                                          run.timeline.end().work, kRecentShare);
}

// Garbage only adds to what a collection leaves, so minors can prove that nothing grew.
bool is_flat_by_minors(const Run& run) {
  const auto& collections = run.profile.collections;
  if (collections.size() < kMinReadings) return false;
  const auto early = std::ranges::lower_bound(collections, (collections.back().number + 1) / 4, {},
                                              &Collection::number);
  return std::ranges::all_of(early, collections.end(), [&](const Collection& one) {
    return one.kind == CollectionKind::kMinor &&
           one.after.live_bytes < early->after.live_bytes + kMinGrowthBytes;
  });
}

// Without a collection before the exit, nothing shows what Main's locals held.
bool is_first_collected_at_exit(const Profile& profile) {
  return !profile.collections.empty() && is_after_main(profile.collections.front()) &&
         profile.collections.front().freed_bytes >= kMinRecentBytes;
}

// A moment that the user chose is the end of what was asked about.
bool ends_before_its_run(const Profile& profile) {
  return (profile.state == LogState::kAbandoned || profile.state == LogState::kCutShort) &&
         !profile.stopped_at && !profile.stopped_after;
}

}  // namespace

std::vector<Cause> find_unexamined_causes(const Run& run, const ManagedCauses& managed,
                                          std::span<const Cause> known) {
  // What piled up may since have died in a major collection of which the file tells nothing.
  const Profile& profile = run.profile;
  if (!profile.format.has_live() &&
      std::ranges::any_of(profile.collections, [](const CollectionEntry& one) {
        return one.deferred && !is_after_main(one);
      })) {
    return {};
  }
  const std::optional<Examination>& latest = managed.before_exit;
  std::vector<Cause> causes =
      find_unexamined(run, latest ? std::optional(latest->gc) : std::nullopt);
  const std::unordered_set<ContextId> growing = growing_contexts(known);
  std::erase_if(causes, [&](const Cause& cause) {
    return share_in(cause, growing) >= 0.5 ||
           cause.growth_bytes < (is_recent(run, latest) ? kMinRecentBytes : kMinUnexaminedBytes);
  });
  return causes;
}

Obstacle find_gap(const Run& run, const ManagedCauses& managed) {
  const Profile& profile = run.profile;
  if (profile.impossible_usage) return Obstacle::kMissedCollections;
  if (ends_before_its_run(profile)) return Obstacle::kEndsEarly;
  // Without the births of objects, only a series of heapshots shows a shape.
  if (profile.format.liveness != Liveness::kFollowed && profile.censuses.size() < kMinReadings) {
    return Obstacle::kTooFewHeapshots;
  }
  if (profile.resources.has_gaps) return Obstacle::kResourceGaps;
  const double unexamined_work =
      run.timeline.end().work - (managed.latest ? managed.latest->at.work : 0);
  const bool is_idle = !profile.progress.empty() && unexamined_work < kMinUnexaminedBytes;
  if (!is_recent(run, managed.latest) && !is_idle && !is_flat_by_minors(run)) {
    return Obstacle::kUnexamined;
  }
  if (managed.latest && !managed.has_holders && run.history.survivors().empty() &&
      run.history.majors() < kMinMajors) {
    return Obstacle::kTooFewMajors;
  }
  if (is_first_collected_at_exit(profile)) return Obstacle::kFreedUnexamined;
  const uint64_t live_bytes = managed.latest ? managed.latest->live_bytes : 0;
  const uint64_t visible_bytes = std::max(kMinRecentBytes, live_bytes / 10);
  const Sampling sampling = profile.process.sampling;
  // By time, a few large objects are missed as easily as small ones.
  return !managed.has_holders &&
                 (sampling.is_by_time() || sampling.bytes() > visible_bytes / kMinSamples)
             ? Obstacle::kTooFewSamples
             : Obstacle::kNone;
}

}  // namespace heapbuddy
