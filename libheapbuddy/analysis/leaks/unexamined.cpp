#include "libheapbuddy/analysis/leaks/unexamined.h"

#include <algorithm>
#include <utility>

#include "libheapbuddy/analysis/leaks/context_series.h"
#include "libheapbuddy/analysis/leaks/site_groups.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/replay.h"

namespace heapbuddy {
namespace {

constexpr uint64_t kMinBytes = 64 << 10;
// The floor is higher once a major has examined most of the run, as some garbage follows any major.
constexpr uint64_t kMinLateBytes = 1 << 20;
constexpr uint64_t kMinStorageBytes = 1024;
constexpr size_t kMaxGroups = 200;
// SGen frees an object of this size only in a major, however soon it dies.
constexpr uint64_t kLargeObjectBytes = 8000;

// The collections between which nothing was examined.
struct Window {
  const CollectionEntry* major = nullptr;  // null for the start of the run
  const CollectionEntry* minor = nullptr;
  bool ends_in_major = false;
};

Window window_of(const Profile& profile) {
  Window window;
  for (const CollectionEntry& one : profile.collections) {
    window.ends_in_major = is_after_main(one);
    if (window.ends_in_major) break;
    if (one.deferred) continue;
    if (one.kind == CollectionKind::kMajor) window = {&one};
    if (one.kind == CollectionKind::kMinor) window.minor = &one;
  }
  return window;
}

// What each context gained in the window, if enough of what it made there stayed.
std::vector<SiteAmount> gains_in(const Profile& profile, const Window& window) {
  std::vector<uint64_t> collections = {window.minor->number};
  if (window.major != nullptr) collections.insert(collections.begin(), window.major->number);
  std::vector<Counters> before(profile.accountants.size());
  std::vector<SiteAmount> gains;
  replay(profile, collections, [&](size_t index, const Profile& then) {
    for (ContextId context = 0; context < then.accountants.size(); ++context) {
      const Counters now = then.counters(context);
      if (index + 1 < collections.size()) {
        before[context] = now;
        continue;
      }
      const Counters& earlier = before[context];
      const Amount gain = {excess(now.live_objects, earlier.live_objects),
                           excess(now.live_bytes, earlier.live_bytes)};
      const bool is_array =
          is_storage(profile.symbols, context) && profile.counters(context).allocated_objects <= 40;
      const bool was_bounded = !is_array && earlier.live_objects * 2 < earlier.allocated_objects;
      const bool is_still_there =
          window.ends_in_major && profile.counters(context).live_bytes * 50 > now.live_bytes;
      const double min_share = is_array ? 0.2 : window.ends_in_major ? 0.9 : 0.5;
      if (gain.bytes == 0 || was_bounded || is_still_there ||
          share_of(gain.bytes, now.allocated_bytes - earlier.allocated_bytes) < min_share) {
        continue;
      }
      gains.push_back({context, gain});
    }
  });
  return gains;
}

// The share of a group's bytes that it allocated after that share of the run's work.
double late_share(const ContextSeries& series, size_t set, double start) {
  const std::vector<Level>& levels = series.levels[set];
  const double from = start * static_cast<double>(series.readings.back().allocated_bytes);
  size_t index = 0;
  while (index + 1 < levels.size() &&
         static_cast<double>(series.readings[index].allocated_bytes) < from) {
    ++index;
  }
  return 1 - share_of(levels[index].allocated.bytes, levels.back().allocated.bytes);
}

}  // namespace

std::vector<Cause> find_unexamined(const Profile& profile, const Charging& charging) {
  const Window window = window_of(profile);
  const uint64_t examined_bytes = window.major != nullptr ? window.major->after.allocated_bytes : 0;
  const bool is_late = share_of(examined_bytes, profile.usage.allocated_bytes) > 0.6;
  if (window.minor == nullptr) return {};
  if (is_late && (window.ends_in_major || window.minor->after.live_bytes <
                                              window.major->after.live_bytes + kMinLateBytes)) {
    return {};
  }
  const SiteGrouper grouper(profile.symbols, charging);
  std::vector<SiteGroup> groups = grouper.group(gains_in(profile, window));
  std::erase_if(groups,
                [](const SiteGroup& group) { return group.amount.bytes < kMinStorageBytes; });
  groups.resize(std::min(groups.size(), kMaxGroups));
  if (groups.empty()) return {};

  std::vector<std::vector<ContextId>> sets;
  for (const SiteGroup& group : groups) {
    std::vector<ContextId>& contexts = sets.emplace_back();
    for (const SiteAmount& site : group.sites) contexts.push_back(site.context);
  }
  const ContextSeries series = measure_series(profile, sets, window.minor->number);
  std::vector<SiteGroup> ongoing;
  for (size_t index = 0; index < groups.size(); ++index) {
    const bool is_array = is_storage(profile.symbols, groups[index].sites.front().context);
    if (is_array ? late_share(series, index, 0.35) >= 0.3 : late_share(series, index, 0.6) >= 0.1) {
      ongoing.push_back(std::move(groups[index]));
    }
  }

  std::vector<Cause> causes;
  for (const std::vector<size_t>& set : grouper.join(ongoing)) {
    std::vector<const SiteGroup*> members;
    bool is_telling = !window.ends_in_major;
    for (const size_t index : set) {
      const SiteGroup& group = *members.emplace_back(&ongoing[index]);
      is_telling |= group.amount.bytes < kLargeObjectBytes * group.amount.objects ||
                    is_storage(profile.symbols, group.sites.front().context);
    }
    Cause cause = grouper.describe(members);
    if (!is_telling || cause.live_bytes < (is_late ? kMinLateBytes : kMinBytes)) continue;
    cause.finding.trend = Finding::Trend::kUnclear;
    cause.finding.is_freed_at_end = window.ends_in_major;
    cause.finding.start_time_us =
        window.major != nullptr ? static_cast<double>(window.major->time_us) : 0;
    cause.finding.stop_time_us = static_cast<double>(window.minor->time_us);
    cause.gc = window.minor->number;
    cause.growth_bytes = cause.live_bytes;
    causes.push_back(std::move(cause));
  }
  return causes;
}

}  // namespace heapbuddy
