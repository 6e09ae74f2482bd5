#include "libheapbuddy/analysis/leaks/causes/verdict.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace heapbuddy {
namespace {

// The least growth that matters, and for how many bytes of the process it takes one byte more.
struct Threshold {
  uint64_t bytes;
  uint64_t process_bytes_per_byte;

  uint64_t in(uint64_t process_bytes) const {
    return std::max(bytes, process_bytes / process_bytes_per_byte);
  }
};

// The user can mend their own leak while it is small, if it is beyond doubt. What the framework
// makes at their code's request, as for each line that runs for the first time, must cost something
// first, and a library's own bookkeeping more.
constexpr Threshold kOwn = {kMinGrowthBytes, 50'000};
constexpr Threshold kOwnDoubtful = {32 << 10, 2000};
constexpr Threshold kFramework = {128 << 10, 1000};
constexpr Threshold kLibrary = {512 << 10, 50};

constexpr uint64_t kRepeatedObjects = 100;
constexpr uint64_t kMinListedBytes = 128 << 10;

bool matters(const Cause& cause, uint64_t process_bytes, uint64_t heap_bytes) {
  // A weak table sheds its dead entries only after a major collection.
  if (cause.type.ends_with("Ephemeron[]")) return false;
  const bool is_proven = cause.growth.trend == Trend::kGrowing;
  const bool is_counted =
      cause.kind == CauseKind::kThreads || cause.kind == CauseKind::kDescriptors ||
      cause.kind == CauseKind::kAssemblies || (cause.kind == CauseKind::kGcHandles && cause.is_own);
  if (cause.shape == Shape::kBlockedFinalizer ||
      (cause.doubt == Doubt::kFinalized && cause.is_own) ||
      (is_counted && (is_proven || (cause.is_own && cause.objects >= kManyObjects)))) {
    return true;
  }
  const auto& survival = cause.growth.survival;
  // First runs of lines leave a few things each, and those in the runtime's own tables.
  const bool is_repeated = is_proven && survival && survival->is_intact &&
                           cause.objects >= kRepeatedObjects &&
                           cause.root_kind != RootKind::kRuntime;
  const bool is_kept_by_framework =
      cause.kind == CauseKind::kManaged && !cause.has_own_names &&
      (!cause.holders.empty() || cause.is_spread || cause.type == "System.RuntimeType");
  const auto falls = [&](const Reading& one, const Reading& next) {
    return (one.amount - next.amount) * 8 > one.amount;
  };
  const bool has_turnover =
      survival ? survival->lost_share() > 0.125
               : std::ranges::adjacent_find(cause.sizes, falls) != cause.sizes.end();
  // One rise is how every table and buffer comes about.
  const bool is_one_rise = !is_proven && cause.doubt == Doubt::kNone && cause.growth.rises < 2;
  const Threshold& threshold = !cause.is_own || is_one_rise ? kLibrary
                               : is_kept_by_framework ? (is_repeated ? kOwnDoubtful : kFramework)
                               : is_proven && !has_turnover ? kOwn
                                                            : kOwnDoubtful;
  // Whoever owns it, steady growth that is a good part of a small heap is no footnote.
  const bool fills_heap = (is_proven || cause.doubt == Doubt::kShrunk) && !has_turnover &&
                          cause.kind == CauseKind::kManaged &&
                          cause.all_growth_bytes() >= std::max(kFramework.bytes, heap_bytes / 3);
  return fills_heap || cause.all_growth_bytes() >= threshold.in(process_bytes);
}

Obstacle obstacle_of(const Diagnosis& diagnosis) {
  if (diagnosis.gap == Obstacle::kEndsEarly) return diagnosis.gap;
  if (diagnosis.match && !diagnosis.match->is_found) return Obstacle::kNothingMatches;
  // A cause that was left out may well be what grew.
  uint64_t listed_bytes = 0;
  for (const auto* causes : {&diagnosis.ignored, &diagnosis.unproven}) {
    for (const Cause& cause : *causes) listed_bytes += cause.all_growth_bytes();
  }
  const bool is_matched_out = diagnosis.match && diagnosis.match->other_causes != 0;
  if (diagnosis.outside_heap) return Obstacle::kOutsideHeap;
  if (diagnosis.growing_part && !is_matched_out &&
      listed_bytes * 2 < diagnosis.growing_part->bytes) {
    return Obstacle::kGrowingPart;
  }
  if (diagnosis.unproven.empty() || diagnosis.gap == Obstacle::kResourceGaps) return diagnosis.gap;
  const Cause& first = diagnosis.unproven.front();
  if (first.doubt != Doubt::kUnexamined) return Obstacle::kUnproven;
  return first.is_freed_at_end ? Obstacle::kFreedUnexamined : Obstacle::kUnexamined;
}

}  // namespace

void sort_into(Diagnosis& diagnosis, std::vector<Cause> found, uint64_t process_bytes) {
  const uint64_t heap_bytes = diagnosis.examination ? diagnosis.examination->live_bytes : 0;
  diagnosis.least_seen_bytes = kOwn.in(process_bytes);
  diagnosis.surely_seen_bytes = kLibrary.in(process_bytes);
  std::ranges::stable_sort(found, std::greater(), [](const Cause& cause) {
    return cause.grows() ? std::pair(cause.is_own, cause.all_growth_bytes())
                         : std::pair(false, cause.live_bytes);
  });
  for (Cause& cause : found) {
    if (!cause.grows()) {
      diagnosis.surely_seen_bytes = std::max(diagnosis.surely_seen_bytes, cause.hidden_bytes);
      if (cause.live_bytes >= kMinListedBytes && cause.root_kind != RootKind::kFinalizerQueue) {
        diagnosis.not_leaks.push_back(std::move(cause));
      }
    } else if (matters(cause, process_bytes, heap_bytes)) {
      (cause.growth.trend == Trend::kGrowing ? diagnosis.causes : diagnosis.unproven)
          .push_back(std::move(cause));
    } else if (cause.has_own_holder && cause.growth.trend == Trend::kGrowing &&
               cause.growth.survival && cause.growth.survival->is_intact &&
               cause.all_growth_bytes() >= kMinGrowthBytes) {
      cause.growth.trend = Trend::kUnproven;
      cause.doubt = Doubt::kSmall;
      diagnosis.unproven.push_back(std::move(cause));
    } else if (cause.all_growth_bytes() >= kMinGrowthBytes &&
               (cause.growth.trend == Trend::kGrowing || cause.doubt == Doubt::kExpires ||
                cause.doubt == Doubt::kFixedArray || cause.doubt == Doubt::kFixedOwners ||
                (cause.has_own_names && cause.growth.rises >= 2))) {
      diagnosis.minor.push_back(std::move(cause));
    }
  }
}

void give_verdict(Diagnosis& diagnosis) {
  diagnosis.obstacle = Obstacle::kNone;
  if (diagnosis.gap == Obstacle::kMissedCollections) {
    diagnosis.obstacle = diagnosis.gap;
  } else if (diagnosis.causes.empty()) {
    diagnosis.obstacle = obstacle_of(diagnosis);
  }
  diagnosis.verdict = !diagnosis.causes.empty()               ? LeakVerdict::kLeak
                      : diagnosis.obstacle == Obstacle::kNone ? LeakVerdict::kNone
                                                              : LeakVerdict::kUnknown;
}

}  // namespace heapbuddy
