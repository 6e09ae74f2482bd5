#include "libheapbuddy/analysis/leaks/causes/holder_search.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <numeric>
#include <optional>
#include <utility>

#include "libheapbuddy/analysis/leaks/causes/cause.h"

namespace heapbuddy {
namespace {

constexpr uint64_t kMinJudgedCount = 3;
constexpr uint64_t kMaxBytesPerElement = 64;

double gained_bytes(const Structure& structure) {
  return structure.growth.gain * structure.series.unit_bytes;
}

class Search {
 public:
  explicit Search(const HolderHistory& history) : history_(history), census_(history.census()) {}

  std::vector<Structure> run() const {
    std::vector<Structure> found;
    for (NodeId node = 0; node < census_.nodes.size(); ++node) {
      if (!census_.nodes[node].parent) {
        std::ranges::move(search(node, nullptr), std::back_inserter(found));
      }
    }
    for (Structure& structure : found) {
      structure.top = top_of(structure);
      structure.node = collections_around(structure);
    }
    // A dictionary's keys and its values are one structure.
    std::ranges::stable_sort(found, std::greater(), [](const Structure& one) {
      return std::pair(one.growth.trend, gained_bytes(one));
    });
    std::vector<Structure> kept;
    for (Structure& one : found) {
      const auto overlaps = [&](const Structure& other) {
        return census_.lies_in(one.node, other.top) || census_.lies_in(other.node, one.top);
      };
      if (std::ranges::any_of(kept, overlaps)) one.top = one.node;
      if (std::ranges::none_of(kept, overlaps)) kept.push_back(std::move(one));
    }
    return kept;
  }

 private:
  // `owners` is the nearest node above whose number may explain this one's.
  std::vector<Structure> search(NodeId node, const Structure* owners) const {
    if (census_.all_bytes(node) < kMinGrowthBytes) return {};
    const HolderSize size = history_.size_of(node);
    const std::optional<Structure> own = judge(node, owners);
    const bool has_members = !census_.type_of(node).is_plumbing || size.items != 0;
    // The nodes of a collection stand for its members, but a few segments do not.
    const bool are_nodes = own && size.own.objects >= kManyObjects &&
                           own->growth.trend == Trend::kBounded &&
                           (owners == nullptr || owners->growth.trend == Trend::kBounded);
    const bool counts_owners = own && (has_members || are_nodes) && own->measure != Measure::kBytes;
    std::vector<Structure> inner;
    for (const NodeId child : census_.children(node)) {
      const Structure* const above = counts_owners ? &*own : has_members ? nullptr : owners;
      std::ranges::move(search(child, above), std::back_inserter(inner));
    }
    if (!own) return inner;

    const Trend trend =
        owners != nullptr && follows(*own, *owners) ? Trend::kBounded : own->growth.trend;
    Trend inner_trend = Trend::kBounded;
    double inner_bytes = 0;
    for (const Structure& one : inner) {
      inner_trend = std::max(inner_trend, one.growth.trend);
      if (one.growth.trend >= trend) inner_bytes += gained_bytes(one);
    }
    if (trend != Trend::kBounded) {
      const bool is_inner = inner_trend > trend || inner_bytes * 2 > gained_bytes(*own);
      return is_inner ? inner : std::vector{*own};
    }
    const bool is_population = own->measure == Measure::kBytes
                                   ? size.near_bytes * 2 >= size.all_bytes
                                   : own->series.readings.back().amount >= kManyObjects;
    if (own->growth.trend != Trend::kBounded) {
      std::erase_if(inner,
                    [](const Structure& one) { return one.growth.trend == Trend::kBounded; });
    } else if (inner_trend == Trend::kBounded && is_population) {
      return {*own};
    }
    return inner;
  }

  // The most telling of the node's measures.
  std::optional<Structure> judge(NodeId node, const Structure* owners) const {
    const HolderSize size = history_.size_of(node);
    // A collection's array grows by leaps, and its items tell better.
    const bool is_storage = owners != nullptr && owners->measure == Measure::kItems &&
                            !owners->series.is_sparse() && census_.type_of(node).is_plumbing &&
                            census_.nodes[node].parent == owners->node;
    // So do the elements of any well-filled array.
    uint64_t elements = 0;
    for (const NodeId child : census_.children(node)) elements += census_.nodes[child].own.objects;
    const bool is_filled = elements >= kManyObjects && census_.type_of(node).name.ends_with(']') &&
                           elements * kMaxBytesPerElement >= size.own.bytes && !is_sparse();
    std::optional<Structure> best;
    for (const Measure measure : {Measure::kItems, Measure::kObjects, Measure::kBytes}) {
      const bool applies = measure == Measure::kItems     ? size.items >= kMinJudgedCount
                           : measure == Measure::kObjects ? size.own.objects >= kMinJudgedCount
                                                          : size.near_bytes >= kMinGrowthBytes;
      if (!applies || (measure == Measure::kBytes && (is_storage || is_filled))) continue;
      Structure one{node, node, measure, history_.series(node, measure), {}};
      one.growth = judge_growth(one.series);
      if (!best) {
        best = std::move(one);
      } else if (measure == Measure::kObjects) {
        // Collections that multiply are the members, and their items follow.
        if (one.growth.trend != Trend::kBounded && follows(*best, one)) best = std::move(one);
      } else if (one.growth.trend > best->growth.trend && !follows(one, *best)) {
        best = std::move(one);
      }
    }
    if (best && owners != nullptr && best->growth.trend != Trend::kGrowing) {
      judge_per_owner(*owners, *best);
    }
    return best;
  }

  // Owners that come and go take their share with them, which hides that each of them grows.
  static void judge_per_owner(const Structure& owners, Structure& part) {
    const double owners_now = owners.series.readings.back().amount;
    if (owners.growth.pattern != Pattern::kTurnover || owners.growth.trend != Trend::kBounded ||
        owners_now < kManyObjects || part.series.is_sparse()) {
      return;
    }
    Series each = part.series;
    each.births.clear();
    each.earlier_births.clear();
    for (Reading& reading : each.readings) {
      reading.amount *= owners_now / std::max(1.0, owners.series.amount_at(reading.at.time_us));
    }
    const Growth growth = judge_growth(each);
    // The owners of a young run are young too, and grow up once.
    if (growth.trend == Trend::kGrowing && growth.gain * 2 >= each.readings.back().amount) {
      part.growth = growth;
    }
  }

  // Whether it grew only because its owners became more.
  static bool follows(const Structure& part, const Structure& owners) {
    if (part.growth.trend == Trend::kBounded) return false;
    // Bounded owners explain steady growth only if they explain nearly all of it.
    const bool is_at_odds =
        part.growth.trend == Trend::kGrowing && owners.growth.trend == Trend::kBounded;
    // Owners that come and go explain no steady rise, and no members that stay.
    const bool come_and_go =
        owners.growth.trend == Trend::kBounded && owners.growth.pattern == Pattern::kTurnover;
    if ((come_and_go && (is_at_odds || part.growth.pattern == Pattern::kSteady)) ||
        (part.growth.is_of_lasting_members && owners.growth.trend == Trend::kUnproven)) {
      return false;
    }
    const auto share_before = [&](const Structure& one) {
      const double start_us = part.growth.start.time_us;
      const double middle_us =
          one.series.is_hand_picked ? start_us : std::midpoint(start_us, part.growth.stop.time_us);
      return one.series.amount_at(middle_us) / std::max(1.0, one.series.readings.back().amount);
    };
    return 1 - share_before(owners) >= (is_at_odds ? 0.9 : 0.5) * (1 - share_before(part));
  }

  // Goes up through the insides of a collection, unless that also has much that is no part of the
  // growth.
  NodeId top_of(const Structure& structure) const {
    const IndexedCensus* const middle = history_.census_by(
        std::midpoint(structure.growth.start.time_us, structure.growth.stop.time_us));
    NodeId top = structure.node;
    for (; census_.nodes[top].parent; top = *census_.nodes[top].parent) {
      const NodeId parent = *census_.nodes[top].parent;
      if (!census_.type_of(parent).is_plumbing) break;
      uint64_t other_bytes = 0;
      for (const NodeId other : census_.children(parent)) {
        if (other == top || middle == nullptr || structure.growth.trend == Trend::kBounded) {
          continue;
        }
        const uint64_t bytes = census_.all_bytes(other);
        if (history_.size_in(*middle, other).all_bytes >= bytes) other_bytes += bytes;
      }
      if (other_bytes * 4 > census_.all_bytes(top)) break;
    }
    return top;
  }

  // Where each member is a collection, its insides stand for that.
  NodeId collections_around(const Structure& structure) const {
    const uint64_t objects = census_.nodes[structure.node].own.objects;
    NodeId node = structure.node;
    while (structure.measure == Measure::kObjects && node != structure.top &&
           is_internal(census_.type_of(node).name)) {
      node = *census_.nodes[node].parent;
    }
    const bool are_as_many = census_.nodes[node].own.objects * 2 >= objects;
    return are_as_many && census_.type_of(node).name.starts_with("System.Collections.") &&
                   !census_.type_of(node).name.ends_with(']')
               ? node
               : structure.node;
  }

  bool is_sparse() const { return history_.censuses().size() < kMinReadings; }

  const HolderHistory& history_;
  const IndexedCensus& census_;
};

}  // namespace

std::vector<Structure> find_structures(const HolderHistory& history) {
  return Search(history).run();
}

}  // namespace heapbuddy
