#include "libheapbuddy/analysis/leaks/holder_growth.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

using Trend = Finding::Trend;

constexpr uint64_t kMinGrowthBytes = 16 << 10;
// Work in progress, the runtime's tables and a single buffer change by more than that in any
// program.
constexpr uint64_t kMinDoubtfulBytes = 128 << 10;
constexpr uint64_t kMinNewMembers = 5;
// Members that come and go vary in number by about its square root.
constexpr double kNoiseDeviations = 3;
// Growth has stopped once its rate has fallen to this share of the average.
constexpr double kStoppedRate = 0.05;

Amount sum_of(const std::map<std::string, Amount>& types) {
  Amount sum;
  for (const auto& [type, amount] : types) sum += amount;
  return sum;
}

Amount amount_in(const std::map<std::string, Amount>& types, const std::string& type) {
  const auto found = types.find(type);
  return found != types.end() ? found->second : Amount();
}

}  // namespace

void HolderGrowth::add(const HeapGraph& graph, const HolderFields& fields) {
  std::vector<Key> keys;
  for (const HolderFields::Holder& holder : fields.holders()) {
    const bool is_root = holder.parent == HolderFields::kNone;
    const Key parent = is_root ? kNoKey : keys[holder.parent];
    const auto [entry, is_new] =
        keys_.try_emplace({parent, fields.key_of(keys.size())}, places_.size());
    if (is_new) {
      places_.push_back({parent, holder.root_kind,
                         is_root ? "" : graph.classes[fields.owner_of(keys.size())].name});
      if (!is_root) places_[parent].children.push_back(entry->second);
    }
    keys.push_back(entry->second);
  }

  std::unordered_map<uint64_t, Amount> groups;
  for (ObjectId id = 0; id < graph.size(); ++id) {
    groups[uint64_t{fields.holder_of(id)} << 32 | graph.class_of(id).type] +=
        {1, graph.objects[id].bytes()};
  }
  Tally& tally = tallies_.emplace_back();
  tally.time_us = static_cast<double>(graph.end.time_us);
  tally.all_bytes.resize(places_.size());
  std::vector<uint64_t> holder_bytes(keys.size());
  for (const auto& [group, amount] : groups) {
    const std::string& type = graph.classes[static_cast<ClassId>(group)].name;
    tally.heap[type] += amount;
    if (group >> 32 == HolderFields::kNone) continue;
    tally.own[keys[group >> 32]][type] += amount;
    for (HolderFields::Id id = group >> 32; id != HolderFields::kNone;
         id = fields.holders()[id].parent) {
      holder_bytes[id] += amount.bytes;
      tally.all_bytes[keys[id]] += amount.bytes;
    }
  }
  // Each AppDomain has its own statics of one name, and the largest stands for them.
  latest_holders_.clear();
  for (HolderFields::Id id = 0; id < keys.size(); ++id) {
    if (holder_bytes[id] == 0) continue;
    HolderFields::Id& largest = latest_holders_.try_emplace(keys[id], id).first->second;
    if (holder_bytes[id] > holder_bytes[largest]) largest = id;
  }
}

std::vector<Structure> HolderGrowth::growing_structures() const {
  std::vector<Structure> chosen;
  for (Key key = 0; key < places_.size(); ++key) {
    if (places_[key].parent == kNoKey) choose(key, chosen);
  }
  return chosen;
}

uint64_t HolderGrowth::growth_of(Key key) const {
  return excess(tallies_.back().bytes_of(key), tallies_.front().bytes_of(key));
}

// A holder is the structure if its own members multiply, or if it is their size that grows. What
// grows beneath members whose number has not risen is a structure of its own.
void HolderGrowth::choose(Key key, std::vector<Structure>& chosen) const {
  const TypeAmounts first = tallies_.front().own_of(key);
  const TypeAmounts last = tallies_.back().own_of(key);
  const uint64_t bytes = growth_of(key);
  const bool grows_beneath = std::ranges::any_of(places_[key].children, [&](Key child) {
    const std::string& owner = places_[child].owner;
    return growth_of(child) * 2 > bytes &&
           amount_in(last, owner).objects < amount_in(first, owner).objects + kMinNewMembers;
  });
  const bool has_new_members = sum_of(last).objects >= sum_of(first).objects + kMinNewMembers;
  if (bytes >= kMinGrowthBytes && !grows_beneath &&
      (has_new_members || excess(sum_of(last).bytes, sum_of(first).bytes) * 2 >= bytes)) {
    Structure structure{latest_holders_.at(key), {}, {}, describe_growth(key)};
    Finding& finding = structure.finding;
    finding.sign = has_new_members ? Finding::Sign::kMembers : Finding::Sign::kBuffer;
    finding.trend = trend_of(key, finding.sign, *structure.growth);
    finding.start_time_us = tallies_.front().time_us;
    finding.stop_time_us =
        tallies_[tallies_.size() - (finding.trend == Trend::kStopped ? 2 : 1)].time_us;
    if (finding.trend == Trend::kStopped) structure.growth.reset();
    if (finding.trend != Trend::kNone) return chosen.push_back(std::move(structure));
  }
  for (const Key child : places_[key].children) choose(child, chosen);
}

HolderGrowth::TypeAmounts HolderGrowth::contents_of(const Tally& tally, Key key) const {
  TypeAmounts contents = tally.own_of(key);
  for (const Key child : places_[key].children) {
    for (const auto& [type, amount] : contents_of(tally, child)) contents[type] += amount;
  }
  return contents;
}

Structure::Growth HolderGrowth::describe_growth(Key key) const {
  Structure::Growth growth{growth_of(key), {}};
  const TypeAmounts first = contents_of(tallies_.front(), key);
  for (const auto& [type, amount] : contents_of(tallies_.back(), key)) {
    const Amount earlier = amount_in(first, type);
    // An array that was outgrown has been replaced by a new one.
    if (amount.bytes > earlier.bytes) {
      growth.types[type] = {std::max<uint64_t>(excess(amount.objects, earlier.objects), 1),
                            amount.bytes - earlier.bytes};
    }
  }
  return growth;
}

Trend HolderGrowth::trend_of(Key key, Finding::Sign sign, const Structure::Growth& growth) const {
  const Tally& first = tallies_.front();
  const Tally& last = tallies_.back();
  const RootKind root = places_[key].root_kind;
  const bool is_buffer = sign == Finding::Sign::kBuffer;
  if ((is_buffer || root >= RootKind::kRuntime) && growth.bytes < kMinDoubtfulBytes) {
    return Trend::kNone;
  }

  const Tally& previous = tallies_[tallies_.size() - 2];
  const double expected_bytes = static_cast<double>(growth.bytes) *
                                (last.time_us - previous.time_us) / (last.time_us - first.time_us);
  if (static_cast<double>(excess(last.bytes_of(key), previous.bytes_of(key))) <=
      kStoppedRate * expected_bytes) {
    // A buffer that doubles keeps its size for long.
    return is_buffer ? Trend::kUnclear : Trend::kStopped;
  }
  // An object with two holders may be counted with one in one dump, and with the other in the next.
  uint64_t new_bytes = 0;
  for (const auto& [type, amount] : growth.types) {
    new_bytes += std::min(
        amount.bytes, excess(amount_in(last.heap, type).bytes, amount_in(first.heap, type).bytes));
  }
  const auto members = static_cast<double>(sum_of(first.own_of(key)).objects);
  const bool is_noise =
      !is_buffer && static_cast<double>(sum_of(last.own_of(key)).objects) - members <
                        kNoiseDeviations * std::sqrt(members);
  // The dump's own collection queues whatever has died since the last.
  const bool is_doubtful =
      is_noise || new_bytes * 2 < growth.bytes || root == RootKind::kFinalizerQueue;
  return !is_doubtful                        ? Trend::kGrowing
         : growth.bytes >= kMinDoubtfulBytes ? Trend::kUnclear
                                             : Trend::kNone;
}

}  // namespace heapbuddy
