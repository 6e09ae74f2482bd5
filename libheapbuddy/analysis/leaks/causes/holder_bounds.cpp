#include "libheapbuddy/analysis/leaks/causes/holder_bounds.h"

#include <algorithm>
#include <optional>

#include "libheapbuddy/analysis/leaks/causes/thread_locals.h"
#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

// A smaller array may only be the first of several.
constexpr uint64_t kMinFixedArrayBytes = 8 << 10;
// So may a library's, in a collection that is not known as one, unless it began very large.
constexpr uint64_t kMinLibraryArrayBytes = 64 << 10;
// Some owners may be found by another path in each census.
constexpr double kMinFixedShare = 0.9;
// By the time that a backlog has doubled, its members wait twice as long.
constexpr double kMaxSteadyAgeRatio = 1.3;

// The latest census in which the node was listed with at most that share of its objects.
const IndexedCensus* census_with(const HolderHistory& history, NodeId node, double share) {
  const auto censuses = history.censuses();
  const auto found =
      std::find_if(censuses.rbegin(), censuses.rend(), [&](const IndexedCensus& one) {
        const uint64_t objects = history.size_in(one, node).own.objects;
        return objects != 0 && share_of(objects, history.size_of(node).own.objects) <= share;
      });
  return found != censuses.rend() ? &*found : nullptr;
}

bool are_chained(const IndexedCensus& census, NodeId members) {
  return std::ranges::any_of(census.links, [&](const CensusLink& link) {
    return link.to == members && link.first_references != 0;
  });
}

// The array, or the few, that have the members and kept their length as those multiplied. A
// collection would replace its array when that is full, and a hash table chains its members.
std::optional<NodeId> fixed_array_of(const HolderHistory& history, NodeId members) {
  const IndexedCensus& census = history.census();
  const std::optional<NodeId> array = census.nodes[members].parent;
  const IndexedCensus* const earlier = census_with(history, members, 0.25);
  if (!array || earlier == nullptr || !census.type_of(*array).name.ends_with("[]")) {
    return std::nullopt;
  }
  const CensusNode& node = census.nodes[*array];
  const bool is_fixed =
      node.own.objects < kManyObjects && history.size_in(*earlier, *array).own == node.own;
  return is_fixed && !are_chained(census, members) &&
                 !(node.parent && census.type_of(*node.parent).is_plumbing)
             ? array
             : std::nullopt;
}

// How many objects have the members in a field, if they stayed as many while those doubled. A
// member that leads to the next is no such field's.
std::optional<uint64_t> fixed_owners_of(const HolderHistory& history, NodeId members) {
  const IndexedCensus& census = history.census();
  const std::optional<NodeId> owners = census.nodes[members].parent;
  const IndexedCensus* const earlier = census_with(history, members, 0.5);
  if (!owners || earlier == nullptr || census.type_of(*owners).is_plumbing ||
      are_chained(census, members)) {
    return std::nullopt;
  }
  const uint64_t count = census.nodes[*owners].own.objects;
  const bool is_fixed =
      count >= census.nodes[members].own.objects &&
      share_of(history.size_in(*earlier, *owners).own.objects, count) >= kMinFixedShare;
  return is_fixed ? std::optional(count) : std::nullopt;
}

bool only_arrive_faster(const HolderHistory& history, NodeId members, const Growth& growth) {
  const IndexedCensus* const earlier = census_with(history, members, 0.5);
  if (!growth.survival || growth.survival->lost_share() < 0.75 || earlier == nullptr) {
    return false;
  }
  return history.average_age_us(history.census(), members) <
         kMaxSteadyAgeRatio * history.average_age_us(*earlier, members);
}

// Whether most of the structure's bytes are those of members that came in one rise, while
// something small beside them grew.
bool came_at_once(const HolderHistory& history, const Structure& structure, NodeId member) {
  if (member == structure.node || structure.series.is_sparse() ||
      history.census().all_bytes(member) * 4 < history.census().all_bytes(structure.node) * 3) {
    return false;
  }
  const Series members = history.series(member, Measure::kObjects);
  const Growth growth = judge_growth(members);
  return growth.trend != Trend::kGrowing && growth.pattern != Pattern::kTurnover &&
         growth.rises < 1.5 && growth.gain * 2 > members.readings.back().amount;
}

}  // namespace

void weigh_bounds(const HolderHistory& history, const Structure& structure, NodeId member,
                  Cause& cause) {
  if (cause.growth.trend != Trend::kGrowing || structure.measure == Measure::kBytes) return;
  const IndexedCensus& census = history.census();
  const std::optional<NodeId> array = fixed_array_of(history, structure.node);
  const uint64_t bytes = array ? census.nodes[*array].own.bytes : 0;
  if (bytes >= (cause.has_own_holder ? kMinFixedArrayBytes : kMinLibraryArrayBytes)) {
    cause.doubt = Doubt::kFixedArray;
    cause.array_bytes = bytes;
    cause.growth_bytes = std::min(cause.growth_bytes, excess(cause.live_bytes, bytes));
  } else if (const auto owners = fixed_owners_of(history, structure.node);
             owners && structure.measure == Measure::kObjects) {
    cause.doubt = Doubt::kFixedOwners;
    cause.owners = *owners;
  } else if (lies_in_dead_thread_locals(census, member)) {
    cause.doubt = Doubt::kDeadOwner;
  } else if (came_at_once(history, structure, member)) {
    cause.growth.pattern = Pattern::kSparse;
    cause.growth.rises = 1;
  } else if (cause.items == 0 && only_arrive_faster(history, member, cause.growth)) {
    cause.doubt = Doubt::kBusier;
  } else if (cause.growth.slows_in_time && is_keyed(census.type_of(structure.top).name)) {
    cause.growth.pattern = Pattern::kSlowing;
  } else {
    return;
  }
  cause.growth.trend = Trend::kUnproven;
}

}  // namespace heapbuddy
