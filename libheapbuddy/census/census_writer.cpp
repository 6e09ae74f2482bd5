#include "libheapbuddy/census/census_writer.h"

#include <algorithm>
#include <array>
#include <functional>
#include <ranges>
#include <tuple>
#include <utility>

#include "libheapbuddy/base/test_runners.h"
#include "libheapbuddy/format/age_bands.h"
#include "libheapbuddy/format/encoding.h"

namespace heapbuddy {
namespace {

using NodeId = PathTree::NodeId;

// A path is listed if it holds this much, and is among so many of the largest. One with the
// program's own types counts for more, so that its few objects are listed before the framework's.
constexpr uint64_t kMinListedBytes = 1024;
constexpr size_t kMaxListedNodes = 2500;
constexpr uint64_t kOwnWeight = 8;

// A node has a site for every so many bytes, and its largest sites have their own births.
constexpr uint64_t kBytesPerSite = 2048;
constexpr size_t kMinSites = 3;
constexpr size_t kMaxSites = 100;
constexpr size_t kSitesPerSiteWithBirths = 16;
// A census after a run of tests has this many more nodes and sites, so that each test's objects can
// be told.
constexpr size_t kSpareEntriesAfterTests = 100'000;

// A link is listed if it reaches this share of its node's objects, and a few at least.
constexpr uint64_t kObjectsPerLinkedObject = 4;
constexpr uint64_t kMinLinkReferences = 4;

bool is_own(const HeapType* type) { return type != nullptr && !type->is_framework; }

}  // namespace

CensusWriter::CensusWriter(const PathTree& tree, std::span<const ThreadStaticField> thread_statics,
                           CensusTrigger trigger)
    : tree_(tree), thread_statics_(thread_statics) {
  if (!choices_.extend_to(tree.end())) return;
  if (follows_work(trigger)) make_room_for_tests();
  choose_nodes();
}

// A test may leave only a few bytes, so all that the tested code's statics hold counts as its own.
void CensusWriter::make_room_for_tests() {
  const auto is_runners = [](const HeapType* type) {
    return type != nullptr && is_test_runner_assembly(type->assembly);
  };
  if (std::ranges::none_of(std::views::iota(NodeId{1}, tree_.end()),
                           [&](NodeId id) { return is_runners(tree_[id].type); })) {
    return;
  }
  spare_nodes_ = spare_sites_ = kSpareEntriesAfterTests;
  for (NodeId id = 1; id < tree_.end(); ++id) {
    const PathTree::Node& node = tree_[id];
    choices_[id].is_beneath_tested_static =
        choices_[node.parent].is_beneath_tested_static ||
        (is_own(node.static_owner) && !is_runners(node.static_owner));
  }
}

void CensusWriter::choose_nodes() {
  MappedVector<uint64_t> weights;
  for (NodeId id = tree_.end(); id-- > 1;) {
    const PathTree::Node& node = tree_[id];
    Choice& choice = choices_[id];
    choice.all += node.own;
    const bool has_own_name = is_own(node.type) || is_own(node.static_owner) ||
                              is_own(tree_[node.parent].type) || choice.is_beneath_tested_static;
    const uint64_t weight =
        has_own_name ? kMinListedBytes + choice.all.bytes * kOwnWeight : choice.all.bytes;
    choice.weight = node.type != nullptr ? std::max(choice.weight, weight) : 0;
    weights.push_back(choice.weight);
    choices_[node.parent].all += choice.all;
    choices_[node.parent].weight = std::max(choices_[node.parent].weight, choice.weight);
  }
  has_failed_ = weights.failed();
  head_.reachable = choices_[PathTree::kNoNode].all;
  head_.unlisted_below_bytes = kMinListedBytes;
  if (const size_t most = kMaxListedNodes + spare_nodes_; weights.size() > most) {
    std::nth_element(weights.begin(), weights.begin() + most, weights.end(), std::greater());
    head_.unlisted_below_bytes = std::max(kMinListedBytes, weights[most] + 1);
  }
  uint32_t listed = 0;
  for (NodeId id = 1; id < tree_.end(); ++id) {
    Choice& choice = choices_[id];
    choice.is_listed = choice.weight >= head_.unlisted_below_bytes;
    if (choice.is_listed) {
      choice.index = listed++;
    } else {
      choices_[tree_[id].parent].unlisted += choice.all;
    }
  }
}

ByteBuffer CensusWriter::finish(CensusHead& head) {
  if (failed()) return {};
  write_nodes();
  write_origins();
  write_links();
  types_.append(rest_.view());
  has_failed_ |= type_numbers_.failed() || sites_.failed() || scratch_.failed() ||
                 types_.failed() || rest_.failed();
  head.reachable = head_.reachable;
  head.unlisted_below_bytes = head_.unlisted_below_bytes;
  std::tie(head.types, head.nodes, head.origins, head.links) =
      std::tie(head_.types, head_.nodes, head_.origins, head_.links);
  return std::move(types_);
}

void CensusWriter::write(ByteBuffer& section, const auto& entry, uint32_t& count) {
  Encoder encoder(section);
  entry.fields(entry, encoder);
  ++count;
}

uint32_t CensusWriter::index_of(const HeapType& type) {
  uint32_t& number = type_numbers_[type.key];
  if (number == 0) {
    write(types_, CensusType{type.name, type.assembly, type.is_plumbing}, head_.types);
    number = head_.types;
  }
  return number - 1;
}

void CensusWriter::write_nodes() {
  for (NodeId id = 1; id < tree_.end(); ++id) {
    if (!choices_[id].is_listed) continue;
    const PathTree::Node& node = tree_[id];
    CensusNode entry{{},       node.root_kind,        {}, node.field, index_of(*node.type),
                     node.own, choices_[id].unlisted, {}, node.states};
    if (node.parent != PathTree::kNoNode) {
      entry.parent = choices_[node.parent].index;
    } else if (node.root_kind == RootKind::kThreadStatic) {
      entry.field = name_thread_static(*node.type, thread_statics_, scratch_);
    }
    if (node.static_owner != nullptr) entry.static_owner = index_of(*node.static_owner);
    if (node.bit != 0) entry.retained_bytes = node.retained_bytes;
    write(rest_, entry, head_.nodes);
  }
}

void CensusWriter::write_origins() {
  MappedVector<Tally> tallies;
  origins_.for_each([&](uint64_t key, Amount amount) { tallies.push_back({key, amount}); });
  has_failed_ |= tallies.failed();
  std::ranges::sort(tallies, {}, &Tally::key);
  for (const Tally* first = tallies.begin(); first != tallies.end();) {
    const auto node = static_cast<NodeId>(first->key >> 40);
    const Tally* last = first;
    while (last != tallies.end() && last->key >> 40 == node) ++last;
    write_origins_of(choices_[node].index, {std::exchange(first, last), last});
  }
}

void CensusWriter::write_origins_of(uint32_t node, std::span<const Tally> tallies) {
  const auto context_of = [](const Tally& tally) { return static_cast<ContextId>(tally.key >> 8); };
  uint64_t bytes = 0;
  sites_.clear();
  for (const Tally& tally : tallies) {
    if (sites_.empty() || context_of(*(sites_.end() - 1)) != context_of(tally)) {
      sites_.push_back({tally.key, {}});
    }
    if (sites_.failed()) return;
    (sites_.end() - 1)->amount += tally.amount;
    bytes += tally.amount.bytes;
  }
  std::ranges::sort(sites_, {},
                    [](const Tally& site) { return std::pair(~site.amount.bytes, site.key); });
  const size_t usual =
      std::min(sites_.size(), std::clamp<size_t>(bytes / kBytesPerSite, kMinSites, kMaxSites));
  sites_.truncate(usual + spare_sites_);
  spare_sites_ -= sites_.size() - usual;
  const std::span<const Tally> with_births =
      sites_.view().first(1 + (usual - 1) / kSitesPerSiteWithBirths +
                          (usual > 1 && bytes > kMinSites * kBytesPerSite ? 1 : 0));

  std::array<Amount, kAgeBands> other_births{};
  for (const Tally& tally : tallies) {
    const auto band = static_cast<uint8_t>(tally.key);
    if (std::ranges::find(with_births, context_of(tally), context_of) != with_births.end()) {
      write(rest_, CensusOrigin{node, context_of(tally), band, tally.amount}, head_.origins);
    } else {
      other_births[band] += tally.amount;
    }
  }
  for (const Tally& site : sites_.view().subspan(with_births.size())) {
    write(rest_, CensusOrigin{node, context_of(site), {}, site.amount}, head_.origins);
  }
  for (size_t band = 0; band < kAgeBands; ++band) {
    if (other_births[band].objects == 0) continue;
    write(rest_, CensusOrigin{node, {}, band, other_births[band]}, head_.origins);
  }
}

void CensusWriter::write_links() {
  MappedVector<CensusLink> links;
  tree_.links().for_each([&](uint64_t /*key*/, const PathTree::Link& link) {
    const uint64_t objects = tree_[link.to].own.objects;
    if (choices_[link.from].is_listed && choices_[link.to].is_listed &&
        objects >= kMinLinkReferences &&
        link.references >= std::max(kMinLinkReferences, objects / kObjectsPerLinkedObject)) {
      links.push_back({choices_[link.from].index, link.field, choices_[link.to].index,
                       link.references, link.first_references});
    }
  });
  has_failed_ |= links.failed();
  std::ranges::sort(links, {}, [](const CensusLink& link) {
    return std::tuple(~link.references, link.from, link.to, link.field);
  });
  links.truncate(kMaxListedNodes);
  for (const CensusLink& link : links) write(rest_, link, head_.links);
}

}  // namespace heapbuddy
