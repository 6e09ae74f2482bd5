#include "libheapbuddy/analysis/leaks/series/holder_history.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {
namespace {

// A node that has this share of a sum may stand for the sum.
constexpr double kMostOf = 0.8;
// Fewer samples than this give levels too rough to stand in for a census.
constexpr double kMinSamples = 100;
// With fewer than this, the members' births say nothing.
constexpr double kMinSampledBirths = 5;
// Survival is measured from about this point of the run.
constexpr double kEarlierShare = 0.75;
// A request has fewer than this in a collection.
constexpr uint64_t kMinItemsOfOwner = 12;

double amount_of(const HolderSize& size, Measure measure) {
  return static_cast<double>(measure == Measure::kObjects ? size.own.objects
                             : measure == Measure::kItems ? size.items
                                                          : size.near_bytes);
}

}  // namespace

bool is_of_running_code(const Census& census, NodeId node) {
  while (census.nodes[node].parent) node = *census.nodes[node].parent;
  const CensusNode& root = census.nodes[node];
  return root.static_owner ? census.types[*root.static_owner].name.starts_with("System.Threading.")
                           : root.root_kind == RootKind::kStack ||
                                 census.type_of(node).name.starts_with("System.Threading.");
}

std::optional<NodeId> lasting_owner_of(const Census& census, NodeId node) {
  for (uint64_t items = 0; census.nodes[node].parent; node = *census.nodes[node].parent) {
    const CensusType& type = census.type_of(node);
    if (census.nodes[node].own.objects * kMinItemsOfOwner <= items && !type.is_plumbing &&
        !type.name.starts_with("System.Threading.") && !is_generated_type(std::string(type.name))) {
      return node;
    }
    // A linked collection is counted by its nodes.
    const CensusNode& one = census.nodes[node];
    const bool is_collection = type.name.starts_with("System.Collections.");
    items = std::max({items, one.states.items, is_collection ? one.own.objects : 0});
  }
  return std::nullopt;
}

IndexedCensus::IndexedCensus(Census census, std::vector<bool> has_moved)
    : Census(std::move(census)),
      children_(nodes.size()),
      all_bytes_(nodes.size()),
      has_moved_(std::move(has_moved)) {
  for (NodeId id = 0; id < nodes.size(); ++id) {
    if (nodes[id].parent) children_[*nodes[id].parent].push_back(id);
    by_key_[keys[id]] = id;
  }
  for (NodeId id = nodes.size(); id-- > 0;) {
    all_bytes_[id] += nodes[id].own.bytes + nodes[id].unlisted.bytes;
    if (nodes[id].parent) all_bytes_[*nodes[id].parent] += all_bytes_[id];
  }
}

std::span<const CensusOrigin> IndexedCensus::origins_of(NodeId node) const {
  return std::ranges::equal_range(origins, node, {}, &CensusOrigin::node);
}

std::vector<NodeId> IndexedCensus::subtree(NodeId node) const {
  std::vector<NodeId> found = {node};
  for (size_t next = 0; next < found.size(); ++next) {
    const std::vector<NodeId>& more = children_[found[next]];
    found.insert(found.end(), more.begin(), more.end());
  }
  return found;
}

NodeId IndexedCensus::root_of(NodeId node) const {
  while (nodes[node].parent) node = *nodes[node].parent;
  return node;
}

bool IndexedCensus::lies_in(NodeId node, NodeId top) const {
  while (node > top && nodes[node].parent) node = *nodes[node].parent;
  return node == top;
}

HolderSize IndexedCensus::size_of(NodeId id) const {
  const CensusNode& node = nodes[id];
  return {node.own, node.states.items, node.own.bytes + node.unlisted.bytes, all_bytes_[id]};
}

std::optional<NodeId> IndexedCensus::find(uint64_t key) const {
  const auto found = by_key_.find(key);
  return found != by_key_.end() ? std::optional(found->second) : std::nullopt;
}

HolderHistory::HolderHistory(std::span<const IndexedCensus> censuses, const Timeline& timeline,
                             const LevelLog& contexts, Sampling sampling)
    : censuses_(censuses), timeline_(timeline), contexts_(contexts), sampling_(sampling) {
  if (censuses.size() >= kMinReadings || contexts.checkpoints().empty()) return;
  std::vector<std::vector<uint32_t>> sets(census().nodes.size());
  for (const CensusOrigin& origin : census().origins) {
    std::vector<uint32_t>& set = sets[origin.node];
    if (origin.context && std::ranges::count(set, *origin.context) == 0) {
      set.push_back(*origin.context);
    }
  }
  site_levels_ = contexts.levels_of(sets);
}

HolderSize HolderHistory::size_in(const IndexedCensus& other, NodeId node) const {
  const std::optional<NodeId> same = other.find(census().keys[node]);
  return same ? other.size_of(*same) : HolderSize();
}

std::span<const CensusOrigin> HolderHistory::origins_in(const IndexedCensus& other,
                                                        NodeId node) const {
  const std::optional<NodeId> same = other.find(census().keys[node]);
  return same ? other.origins_of(*same) : std::span<const CensusOrigin>();
}

const IndexedCensus* HolderHistory::census_by(double time_us) const {
  const auto next = std::ranges::upper_bound(
      censuses_, time_us, {}, [](const IndexedCensus& one) { return one.instant().time_us; });
  return next == censuses_.begin() ? nullptr : &*(next - 1);
}

std::vector<Reading> HolderHistory::sizes(NodeId node) const {
  std::vector<Reading> readings;
  for (const IndexedCensus& one : censuses_) {
    readings.push_back({one.instant(), static_cast<double>(size_in(one, node).all_bytes)});
  }
  return timeline_.series(std::move(readings)).readings;
}

Series HolderHistory::series(NodeId node, Measure measure) const {
  const HolderSize now = size_of(node);
  const double amount = std::max(1.0, amount_of(now, measure));
  const double unit_bytes =
      measure == Measure::kBytes ? 1 : static_cast<double>(now.all_bytes) / amount;
  std::vector<Reading> readings;
  for (const IndexedCensus& one : censuses_) {
    const HolderSize size = size_in(one, node);
    // A path that is not listed may have been nearly as large as the smallest that is.
    const double unlisted = static_cast<double>(one.head.unlisted_below_bytes) / unit_bytes;
    const bool is_unknown = size.all_bytes == 0 && unlisted > amount / 2 && &one != &censuses_[0];
    readings.push_back(
        {one.instant(), is_unknown ? unlisted : amount_of(size, measure), is_unknown});
  }
  const std::optional<NodeId> members = measure == Measure::kItems ? members_of(node) : node;
  if (members && !site_levels_.empty()) add_site_readings(*members, measure, readings);
  Series series = timeline_.series(std::move(readings));
  series.unit_bytes = unit_bytes;

  if (members && measure != Measure::kBytes) {
    const NodeId born = best_sampled(value_of(*members));
    if (sampling_ && samples_in(born) < kMinSampledBirths) return series;
    series.births = births_in(census(), born, Measure::kObjects);
    const Instant end = census().instant();
    const auto earlier =
        std::ranges::find_if(censuses_.rbegin(), censuses_.rend(), [&](const IndexedCensus& one) {
          return one.instant().work <= std::lerp(timeline_.start().work, end.work, kEarlierShare);
        });
    if (earlier != censuses_.rend()) {
      series.earlier_births = births_in(*earlier, born, Measure::kObjects);
    }
    if (sampling_ && !series.births.empty()) {
      const double scale = amount / std::max(1.0, series.births.back().amount);
      for (Reading& one : series.births) one.amount *= scale;
      for (Reading& one : series.earlier_births) one.amount *= scale;
    }
  } else if (series.is_sparse()) {
    // All that one census tells of a buffer is when it was last outgrown.
    NodeId buffer = node;
    for (const NodeId child : census().children(node)) {
      if (measure == Measure::kItems && census().all_bytes(child) * 2 > now.all_bytes) {
        buffer = child;
      }
    }
    series.births = births_in(census(), buffer, Measure::kBytes);
    for (Reading& born : series.births) born.amount *= amount / series.births.back().amount;
  }
  return series;
}

void HolderHistory::add_site_readings(NodeId node, Measure measure,
                                      std::vector<Reading>& readings) const {
  const auto part = measure == Measure::kBytes ? &Amount::bytes : &Amount::objects;
  Amount listed;
  for (const CensusOrigin& origin : census().origins_of(node)) {
    if (origin.context) listed += origin.amount;
  }
  const uint64_t own = census().nodes[node].own.*part;
  if (listed.*part == 0 || (sampling_ && samples_in(node) < kMinSamples) ||
      share_of(listed.*part, own) < kMostOf) {
    return;
  }
  const auto& checkpoints = contexts_.checkpoints();
  const size_t count = std::ranges::upper_bound(checkpoints, census().head.collection, {},
                                                &LevelLog::Checkpoint::gc) -
                       checkpoints.begin();
  if (count == 0) return;
  // Other holders may have objects of the same contexts.
  const bool has_them_alone =
      share_of(listed.*part, site_levels_[node][count - 1].*part) >= kMostOf;
  const double scale = readings.back().amount / static_cast<double>(listed.*part);
  for (size_t index = 0; index < count; ++index) {
    const LevelLog::Checkpoint& checkpoint = checkpoints[index];
    if (std::ranges::none_of(censuses_, [&](const IndexedCensus& one) {
          return one.head.collection == checkpoint.gc;
        })) {
      readings.push_back({checkpoint.at,
                          scale * static_cast<double>(site_levels_[node][index].*part),
                          !checkpoint.is_exact || !has_them_alone});
    }
  }
  std::ranges::stable_sort(readings, {}, [](const Reading& one) { return one.at.time_us; });
}

std::vector<Reading> HolderHistory::births_in(const IndexedCensus& other, NodeId node,
                                              Measure measure) const {
  AgeBands bands{};
  for (const CensusOrigin& origin : origins_in(other, node)) {
    if (!origin.age_band) continue;
    bands[*origin.age_band] += static_cast<double>(
        measure == Measure::kObjects ? origin.amount.objects : origin.amount.bytes);
  }
  return timeline_.births(bands, other.instant());
}

double HolderHistory::average_age_us(const IndexedCensus& other, NodeId node) const {
  const std::vector<Reading> births = births_in(other, node, Measure::kObjects);
  double ages_us = 0;
  for (size_t index = 1; index < births.size(); ++index) {
    const double born_us = std::midpoint(births[index - 1].at.time_us, births[index].at.time_us);
    ages_us +=
        (births[index].amount - births[index - 1].amount) * (other.instant().time_us - born_us);
  }
  return births.empty() ? 0 : ages_us / std::max(1.0, births.back().amount);
}

// Roughly how many of a node's objects were recorded.
double HolderHistory::samples_in(NodeId node) const {
  double samples = 0;
  for (const CensusOrigin& origin : census().origins_of(node)) {
    const auto [objects, bytes] = origin.amount;
    if (objects == 0 || !origin.age_band) continue;
    samples += std::max(
        1.0, static_cast<double>(objects) / sampling_.objects_per_sample(bytes / objects + 1));
  }
  return samples;
}

// Some collections make all their entries anew when they grow, so an entry's value tells its age.
NodeId HolderHistory::value_of(NodeId entries) const {
  if (!census().type_of(entries).name.starts_with("System.Collections.") ||
      size_of(entries).items != 0) {
    return entries;
  }
  const auto children = census().children(entries);
  const auto value = std::ranges::find_if(children, [&](NodeId child) {
    return size_of(child).own.objects == size_of(entries).own.objects;
  });
  return value != children.end() ? *value : entries;
}

// Sampling picks objects by their size, so a member's largest part tells most about its birth.
NodeId HolderHistory::best_sampled(NodeId members) const {
  NodeId best = members;
  if (sampling_.bytes() == 0) return best;
  for (const NodeId node : census().subtree(members)) {
    const Amount& own = census().nodes[node].own;
    if (own.objects == size_of(members).own.objects && own.bytes > size_of(best).own.bytes) {
      best = node;
    }
  }
  return best;
}

// The node that has one object for each of a collection's items.
std::optional<NodeId> HolderHistory::members_of(NodeId collection) const {
  const uint64_t items = size_of(collection).items;
  for (const NodeId node : census().subtree(collection)) {
    const uint64_t objects = size_of(node).own.objects;
    if (node != collection &&
        share_of(std::min(objects, items), std::max(objects, items)) >= kMostOf) {
      return node;
    }
  }
  return std::nullopt;
}

}  // namespace heapbuddy
