#include "libheapbuddy/analysis/run/promotions.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "libheapbuddy/format/collector_traits.h"

namespace heapbuddy {

void PromotionTally::on_change(const Profile& /*profile*/, const ContextChange& change) {
  if (change.context >= tallies_.size()) tallies_.resize(change.context + size_t{1});
  Tally& tally = tallies_[change.context];
  if (!std::exchange(tally.has_changed, true)) changed_.push_back(change.context);
  tally.gained_objects += change.difference.live_objects;
  tally.gained_bytes += change.difference.live_bytes;
}

void PromotionTally::on_collection(const Profile& profile, const Collection& collection) {
  if (collection.deferred) return;
  // After collections without details, the gain is not this one's alone.
  const bool is_alone = std::exchange(next_collection_, collection.number + 1) == collection.number;
  const bool counts = is_alone && profile.format.has_kinds &&
                      collection.kind == CollectionKind::kMinor &&
                      collection.number >= first_collection_;
  for (const ContextId context : changed_) {
    Tally& tally = tallies_[context];
    const bool is_promoted = counts && static_cast<int64_t>(tally.gained_objects) > 0 &&
                             static_cast<int64_t>(tally.gained_bytes) > 0 &&
                             tally.gained_bytes / tally.gained_objects <= kMaxSmallObjectBytes;
    tally = {.promoted_bytes = tally.promoted_bytes + (is_promoted ? tally.gained_bytes : 0)};
  }
  changed_.clear();
}

std::vector<Site> PromotionTally::sites(const Symbols& symbols, const Charging& charging) const {
  const std::vector<StackId> own = own_stacks(symbols, charging);
  std::map<std::pair<TypeId, FrameId>, Site> by_line;
  for (ContextId id = 0; id < tallies_.size(); ++id) {
    if (tallies_[id].promoted_bytes == 0) continue;
    const ContextDefinition& context = symbols.context(id);
    const StackId stack = own[context.stack];
    const FrameId frame = stack < kFirstStack ? UINT32_MAX : symbols.stack(stack).frame;
    by_line.try_emplace({context.type, frame}, Site{context.type, stack, {}})
        .first->second.counters.live_bytes += tallies_[id].promoted_bytes;
  }
  std::vector<Site> sites;
  sites.reserve(by_line.size());
  for (const auto& [line, site] : by_line) sites.push_back(site);
  std::ranges::stable_sort(sites, std::greater(),
                           [](const Site& site) { return site.counters.live_bytes; });
  return sites;
}

}  // namespace heapbuddy
