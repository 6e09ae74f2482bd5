#include "libheapbuddy/analysis/leaks/derived_births.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

constexpr double kMaxEpochShare = 0.26;

// The part of `total` that the first `share` of it makes up.
uint64_t part_of(uint64_t total, double share) {
  return share >= 1 ? total : static_cast<uint64_t>(static_cast<double>(total) * share);
}

void add_gain(SurvivorTable& census, ContextId context, Amount gain, double from, double to) {
  Amount placed;
  for (uint8_t band = 0; band < kAgeBands && placed.bytes < gain.bytes; ++band) {
    const double end = kAgeBandEdges[band + 1];
    if (end < from) continue;
    const double share = end >= to ? 1 : (end - from) / (to - from);
    const uint64_t objects = part_of(gain.objects, share);
    if (objects == placed.objects && share < 1) continue;
    const Amount next = {objects, part_of(gain.bytes, share)};
    census.entries.push_back(
        {context, band, next.objects - placed.objects, next.bytes - placed.bytes});
    placed = next;
  }
}

}  // namespace

SurvivorTable census_from_levels(const LiveHistory& history, size_t count) {
  const std::span checkpoints = std::span(history.checkpoints()).first(count);
  std::vector<Amount> levels;
  for (const auto& checkpoint : checkpoints) {
    for (const auto& [context, live] : checkpoint.differences) {
      if (context >= levels.size()) levels.resize(context + 1);
      levels[context] += {live.objects, live.bytes};
    }
  }
  // Going back in time, `floors` has the lowest level of each context from there on.
  std::vector<Amount> floors = levels;
  SurvivorTable census{checkpoints.back().gc, {}};
  const auto share_at = [&](size_t index) {
    return share_of(checkpoints[index].allocated_bytes, checkpoints.back().allocated_bytes);
  };
  for (size_t index = count; index-- > 0;) {
    for (const auto& [context, live] : checkpoints[index].differences) {
      levels[context] += {-live.objects, -live.bytes};
    }
    for (const auto& [context, live] : checkpoints[index].differences) {
      const Amount gain = {excess(floors[context].objects, levels[context].objects),
                           excess(floors[context].bytes, levels[context].bytes)};
      floors[context] += {-gain.objects, -gain.bytes};
      add_gain(census, context, gain, index == 0 ? 0 : share_at(index - 1), share_at(index));
    }
  }
  return census;
}

bool derive_age_bands(const Profile& profile, HeapGraph& graph) {
  const auto end_of = [&](uint64_t epoch) {
    const auto next = std::ranges::lower_bound(profile.collections, epoch, {}, &Collection::number);
    return next == profile.collections.end() ? profile.usage.allocated_bytes
                                             : next->after.allocated_bytes;
  };
  const uint64_t now = end_of(graph.end.collection);
  uint64_t previous = 0;
  for (const Collection& collection : profile.collections) {
    if (collection.number > graph.end.collection) break;
    const uint64_t bytes = collection.after.allocated_bytes;
    if (share_of(excess(bytes, std::exchange(previous, bytes)), now) > kMaxEpochShare) return false;
  }
  uint64_t epoch = UINT64_MAX;
  uint64_t start = 0;
  uint64_t length = 0;
  for (ObjectId id = 0; id < graph.size(); ++id) {
    HeapObject& object = graph.objects[id];
    if (std::exchange(epoch, object.birth_epoch) != object.birth_epoch) {
      start = epoch == 0 ? 0 : end_of(epoch - 1);
      length = excess(end_of(epoch), start);
    }
    // Multiples of the golden ratio fill the interval evenly, in any stretch of ids.
    object.age_band =
        age_band_of(start + part_of(length, std::fmod(id * std::numbers::phi, 1)), now);
  }
  return true;
}

}  // namespace heapbuddy
