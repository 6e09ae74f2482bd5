#include "libheapbuddy/analysis/leaks/series/merged_paths.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "libheapbuddy/analysis/heap/census_paths.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/census/heap_type.h"

namespace heapbuddy {
namespace {

// Objects have moved if a path lost this share of the most that their type ever had, while the type
// lost no more than that share of the same.
constexpr double kMovedShare = 0.15;
constexpr double kLostShare = 0.25;
// A path from a lasting root is preferred to one this many times as large from running code.
constexpr uint64_t kLastingWeight = 4;
constexpr uint64_t kMinMovingMembers = 12;

using Keys = std::unordered_set<uint64_t>;

uint64_t key_of_step_in(const Census& census, NodeId id, uint64_t parent_key) {
  const CensusNode& node = census.nodes[id];
  const bool is_inside = census.type_of(*node.parent).is_plumbing &&
                         node.field != kEphemeronField &&
                         !node.field.ends_with("Changed");  // an observable collection's event
  return key_of_step(parent_key, key_of_name(is_inside ? "" : node.field),
                     key_of_name(census.type_of(id).name));
}

std::vector<uint64_t> path_keys(const Census& census) {
  std::vector<uint64_t> keys = census.keys;
  for (NodeId id = 0; id < keys.size(); ++id) {
    if (const auto parent = census.nodes[id].parent) {
      keys[id] = key_of_step_in(census, id, keys[*parent]);
    }
  }
  return keys;
}

bool may_move(const Census& census, NodeId id) {
  const CensusNode& node = census.nodes[id];
  const CensusType& type = census.type_of(id);
  if (node.root_kind >= RootKind::kFinalizerQueue || type.name == "System.String") return false;
  // A local variable, or the hidden one of a 'lock', may lead to a field's collection first.
  if (node.own.objects == 1 && node.states.items >= kMinMovingMembers &&
      !(node.parent && census.type_of(*node.parent).is_plumbing)) {
    return true;
  }
  // A chain of tasks hangs from whichever timer or thread its latest task is waiting for.
  return !type.is_plumbing || type.name.starts_with("System.Threading.Tasks.UnwrapPromise") ||
         (type.name == "System.Byte[]" && node.own.objects >= kMinMovingMembers && node.parent &&
          census.type_of(*node.parent).is_plumbing);
}

// The bytes beneath one path, by census.
struct Place {
  std::vector<uint64_t> bytes;
  bool is_of_running_code = false;
};

void add_moving_paths(const std::map<uint64_t, Place>& places, size_t count, Keys& moving) {
  std::vector<uint64_t> totals(count);
  for (const auto& [key, place] : places) {
    std::ranges::transform(totals, place.bytes, totals.begin(), std::plus());
  }
  const uint64_t most = std::ranges::max(totals);
  std::vector<uint64_t> keys;
  bool has_moved = false;
  for (const auto& [key, place] : places) {
    bool falls = false;
    for (size_t index = 1; index < count; ++index) {
      const uint64_t fall = excess(place.bytes[index - 1], place.bytes[index]);
      if (share_of(fall, most) < kMovedShare) continue;
      falls = true;
      has_moved |= share_of(excess(totals[index - 1], totals[index]), fall) <= kLostShare;
    }
    // A lasting path that never loses much tells its own story.
    if (falls || place.is_of_running_code) keys.push_back(key);
  }
  if (has_moved && keys.size() > 1) moving.insert(keys.begin(), keys.end());
}

Keys find_moving_paths(const std::vector<Census>& censuses) {
  std::unordered_map<uint64_t, std::map<uint64_t, Place>> by_type;
  for (size_t index = 0; index < censuses.size(); ++index) {
    const Census& census = censuses[index];
    const std::vector<uint64_t> keys = path_keys(census);
    const std::vector<Amount> held = held_amounts(census);
    for (NodeId id = 0; id < keys.size(); ++id) {
      if (!may_move(census, id)) continue;
      Place& place = by_type[key_of_name(census.type_of(id).name)][keys[id]];
      place.bytes.resize(censuses.size());
      place.bytes[index] += held[id].bytes;
      place.is_of_running_code = is_of_running_code(census, id) && !lasting_owner_of(census, id);
    }
  }
  Keys moving;
  for (const auto& [type, places] : by_type) {
    if (places.size() > 1) add_moving_paths(places, censuses.size(), moving);
  }
  return moving;
}

void add(CensusNode& sum, const CensusNode& node) {
  sum.own += node.own;
  sum.unlisted += node.unlisted;
  if (sum.retained_bytes) *sum.retained_bytes += node.retained_bytes.value_or(0);
  MemberStates& states = sum.states;
  states = {states.items + node.states.items, states.disposed + node.states.disposed,
            states.expiring + node.states.expiring, states.overdue + node.states.overdue,
            std::max(states.latest_due_ms, node.states.latest_due_ms)};
}

// Parents come before their children, and the path that others join before those.
std::vector<NodeId> largest_first(const Census& census) {
  std::vector<uint64_t> weights;
  for (const Amount& held : held_amounts(census)) {
    weights.push_back(held.bytes *
                      (is_of_running_code(census, weights.size()) ? 1 : kLastingWeight));
  }
  std::vector<NodeId> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](NodeId id) { return weights[id]; });
  return order;
}

IndexedCensus merged(Census census, const Keys& moving) {
  const std::vector<uint64_t> paths = path_keys(census);
  std::vector<CensusNode> nodes;
  std::vector<uint64_t> keys;
  std::vector<bool> has_moved;
  std::vector<NodeId> new_ids(paths.size());
  std::unordered_map<uint64_t, NodeId> by_key;
  for (const NodeId id : largest_first(census)) {
    CensusNode node = census.nodes[id];
    if (node.parent) node.parent = new_ids[*node.parent];
    const bool is_beneath_moved = node.parent && has_moved[*node.parent];
    const bool moves = !is_beneath_moved && moving.contains(paths[id]);
    const uint64_t key = moves         ? key_of_name(census.type_of(id).name)
                         : node.parent ? key_of_step_in(census, id, keys[*node.parent])
                                       : paths[id];
    // The count of a collection says nothing of members that are summed with those of others.
    for (auto above = node.parent; moves && above && census.types[nodes[*above].type].is_plumbing;
         above = nodes[*above].parent) {
      nodes[*above].states.items = 0;
    }
    const auto [entry, is_new] = by_key.try_emplace(key, nodes.size());
    new_ids[id] = entry->second;
    if (!is_new) {
      add(nodes[entry->second], node);
      continue;
    }
    nodes.push_back(node);
    keys.push_back(key);
    has_moved.push_back(moves || is_beneath_moved);
  }
  for (CensusOrigin& origin : census.origins) origin.node = new_ids[origin.node];
  std::ranges::stable_sort(census.origins, {}, &CensusOrigin::node);
  for (CensusLink& link : census.links) {
    link.from = new_ids[link.from];
    link.to = new_ids[link.to];
  }
  census.nodes = std::move(nodes);
  census.keys = std::move(keys);
  return {std::move(census), std::move(has_moved)};
}

}  // namespace

std::vector<IndexedCensus> with_merged_paths(std::vector<Census> censuses) {
  const Keys moving = find_moving_paths(censuses);
  std::vector<IndexedCensus> result;
  result.reserve(censuses.size());
  for (Census& census : censuses) result.push_back(merged(std::move(census), moving));
  return result;
}

}  // namespace heapbuddy
