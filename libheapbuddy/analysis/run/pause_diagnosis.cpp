#include "libheapbuddy/analysis/run/pause_diagnosis.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "libheapbuddy/analysis/run/pause_tally.h"
#include "libheapbuddy/format/collection_costs.h"
#include "libheapbuddy/format/collector_traits.h"

namespace heapbuddy {
namespace {

using Collections = std::vector<const CollectionEntry*>;

constexpr double kNoticeableShare = 0.03;
constexpr uint64_t kNoticeablePauseNs = 16'000'000;  // a frame at 60 Hz
constexpr uint64_t kMinCollectCalls = 3;
constexpr uint64_t kMinMinors = 10;
constexpr uint64_t kDefaultNurseryBytes = 4 << 20;
constexpr uint64_t kLargeNurseryBytes = 16 << 20;
constexpr uint64_t kMaxAdvisedNurseryBytes = 256 << 20;

uint64_t net_ns(const Collection& collection) {
  return excess(collection.pause_ns, collection.profiler_ns);
}

bool is_minor(const Collection& collection) { return collection.kind == CollectionKind::kMinor; }

void find_driver(Collections own, PauseDiagnosis& diagnosis) {
  std::ranges::stable_sort(own, std::greater(), [](const Collection* one) { return net_ns(*one); });
  own.resize((own.size() + 9) / 10);
  std::map<std::pair<CollectionKind, std::string_view>, NetPauses> groups;
  for (const CollectionEntry* one : own) {
    NetPauses& group = groups[{one->kind, one->reason}];
    group.add(*one);
    if (diagnosis.driver != nullptr && group.total_ns < diagnosis.long_pauses.total_ns) continue;
    diagnosis.driver = one;
    diagnosis.long_pauses = group;
  }
  Collection sum;
  for (const CollectionEntry* one : own) {
    if (one->kind != diagnosis.driver->kind || one->reason != diagnosis.driver->reason) continue;
    add_costs(sum, *one);
    sum.after.live_bytes += one->after.live_bytes;
  }
  diagnosis.mean_live_bytes = sum.after.live_bytes / diagnosis.long_pauses.count;
  diagnosis.mean_promoted_bytes = sum.promoted_bytes.value_or(0) / diagnosis.long_pauses.count;
  for (size_t phase = 0; phase < sum.phases_ns.size(); ++phase) {
    if (sum.phases_ns[phase].value_or(0) > diagnosis.long_pauses.total_ns / 2) {
      diagnosis.main_phase = phase;
    }
  }
}

// The log does not hold the nursery's size, but a minor runs when it is full.
uint64_t nursery_bytes_of(const Collections& own) {
  std::vector<uint64_t> filled;
  for (const CollectionEntry* one : own) {
    if (is_minor(*one)) filled.push_back(one->freed_bytes + one->promoted_bytes.value_or(0));
  }
  std::ranges::sort(filled);
  return filled.empty() ? 0 : std::bit_ceil(std::min(filled[filled.size() / 2], uint64_t{1} << 40));
}

void choose_advice(const Profile& profile, const Collections& own, PauseDiagnosis& diagnosis) {
  NetPauses minors;
  NetPauses calls;
  NetPauses blocking_majors;
  uint64_t promoted_bytes = 0;
  bool has_concurrent = false;
  for (const CollectionEntry* one : own) {
    has_concurrent |= one->concurrent;
    if (one->reason == kCollectCallReason) {
      calls.add(*one);
    } else if (is_minor(*one)) {
      minors.add(*one);
      promoted_bytes += one->promoted_bytes.value_or(0);
    } else if (!one->concurrent) {
      blocking_majors.add(*one);
    }
  }
  const auto is_most = [&](const NetPauses& part) {
    return part.total_ns >= diagnosis.all.total_ns / 2;
  };
  const uint64_t nursery_bytes = nursery_bytes_of(own);
  // What stays for good is copied once, whatever the nursery's size.
  const uint64_t kept_bytes = excess(profile.usage.live_bytes, nursery_bytes);
  const bool mostly_stays =
      promoted_bytes / 2 / std::max<uint64_t>(minors.count, 1) > nursery_bytes / 8 &&
      kept_bytes > promoted_bytes / 4 * 3;

  diagnosis.advice = PauseAdvice::kKeepLess;
  if (calls.count >= kMinCollectCalls && is_most(calls)) {
    diagnosis.advice = PauseAdvice::kRemoveCollectCalls;
  } else if (profile.process.collector != kSgenName) {
    return;
  } else if (!has_concurrent &&
             blocking_majors.longest_ns >= std::max(kNoticeablePauseNs, 2 * minors.longest_ns)) {
    diagnosis.advice = PauseAdvice::kConcurrentMajors;
  } else if (nursery_bytes >= kLargeNurseryBytes && minors.longest_ns >= kNoticeablePauseNs &&
             is_minor(*diagnosis.driver)) {
    diagnosis.advice = PauseAdvice::kSmallerNursery;
    diagnosis.nursery_bytes = kDefaultNurseryBytes;
  } else if (minors.count >= kMinMinors && is_most(minors) && !mostly_stays &&
             diagnosis.share >= kNoticeableShare && nursery_bytes < kMaxAdvisedNurseryBytes) {
    diagnosis.advice = PauseAdvice::kLargerNursery;
    diagnosis.nursery_bytes =
        std::clamp(8 * nursery_bytes, kLargeNurseryBytes, kMaxAdvisedNurseryBytes);
  }
}

}  // namespace

void NetPauses::add(const Collection& collection) {
  ++count;
  total_ns += net_ns(collection);
  longest_ns = std::max(longest_ns, net_ns(collection));
}

PauseDiagnosis diagnose_pauses(const Profile& profile, uint64_t duration_us) {
  PauseDiagnosis diagnosis;
  Collections own;
  uint64_t paused_ns = 0;
  auto first = profile.collections.begin();
  const auto end = profile.collections.end();
  if (profile.totals.all_collections() > profile.collections.size() && first != end) {
    for (first = end - 1;
         first != profile.collections.begin() && (first - 1)->number + 1 == first->number;) {
      --first;
    }
    // The time that led up to the first of them is not known, so it only marks the start.
    duration_us = excess(profile.time_us, first->time_us + first->pause_ns / 1000);
    diagnosis.latest_judged = end - ++first;
  }
  for (; first != end; ++first) {
    const CollectionEntry& one = *first;
    paused_ns += one.pause_ns;
    if (!is_own_pause(one.reason)) continue;
    own.push_back(&one);
    diagnosis.all.add(one);
  }
  if (diagnosis.all.total_ns == 0) return diagnosis;
  const uint64_t running_ns = excess(duration_us * 1000, paused_ns);
  diagnosis.share = static_cast<double>(diagnosis.all.total_ns) /
                    (static_cast<double>(running_ns) + static_cast<double>(diagnosis.all.total_ns));
  find_driver(own, diagnosis);
  const bool is_noticeable =
      diagnosis.all.longest_ns >= kNoticeablePauseNs ||
      (diagnosis.share >= kNoticeableShare && diagnosis.all.total_ns >= kNoticeablePauseNs);
  if (is_noticeable) choose_advice(profile, own, diagnosis);
  return diagnosis;
}

}  // namespace heapbuddy
