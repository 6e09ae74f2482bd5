#include "libheapbuddy/analysis/leaks/series/dump_births.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/age_bands.h"

namespace heapbuddy {
namespace {

constexpr double kMaxEpochShare = 0.26;

}  // namespace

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
    const double share = std::fmod(id * std::numbers::phi, 1);
    object.age_band =
        age_band_of(start + static_cast<uint64_t>(static_cast<double>(length) * share), now);
  }
  graph.has_age_bands = true;
  return true;
}

}  // namespace heapbuddy
