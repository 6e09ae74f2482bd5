#include "libheapbuddy/census/census.h"

#include <algorithm>
#include <new>

#include "libheapbuddy/census/heap_type.h"
#include "libheapbuddy/format/age_bands.h"
#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/format/limits.h"

namespace heapbuddy {
namespace {

constexpr uint32_t kMaxPathLength = 128;
constexpr uint64_t kMaxHeapBytes = uint64_t{1} << 48;

template <class Entry>
std::vector<Entry> read_entries(Decoder& body, uint32_t count) {
  require_room("entries in a census", count, kMaxCensusEntries);
  std::vector<Entry> entries;
  while (entries.size() < count) entries.push_back(body.read<Entry>());
  return entries;
}

// Sums over a census then cannot overflow.
void require_possible(Amount amount, Amount& total) {
  const bool is_small = amount.objects <= amount.bytes && amount.bytes < kMaxHeapBytes;
  if (!is_small || (total += amount).bytes >= kMaxHeapBytes) {
    throw FormatError("a census counts more than any heap holds");
  }
}

}  // namespace

PackedCensus::PackedCensus(Bytes body)
    : head_(Decoder(body).read<CensusHead>()),
      body_(std::make_shared<const std::string>(text_of(body))) {}

PackedCensus::PackedCensus(const CensusHead& head, Bytes entries) : head_(head) {
  ByteBuffer body;
  Encoder encoder(body);
  CensusHead::fields(head, encoder);
  body.append(entries);
  if (body.failed()) throw std::bad_alloc();
  body_ = std::make_shared<const std::string>(text_of(body.view()));
}

Bytes PackedCensus::body() const { return bytes_of(*body_); }

Census::Census(const PackedCensus& packed) : body_(packed.body_) {
  Decoder body(packed.body());
  head = body.read<CensusHead>();
  types = read_entries<CensusType>(body, head.types);
  nodes = read_entries<CensusNode>(body, head.nodes);
  origins = read_entries<CensusOrigin>(body, head.origins);
  links = read_entries<CensusLink>(body, head.links);

  std::vector<uint64_t> type_keys;
  for (const CensusType& type : types) type_keys.push_back(key_of_name(type.name));
  std::vector<uint32_t> lengths;
  Amount total;
  for (const CensusNode& node : nodes) {
    require_defined("type", node.type, types.size());
    if (node.static_owner) require_defined("type", *node.static_owner, types.size());
    if (node.parent) require_defined("path", *node.parent, keys.size());
    lengths.push_back(node.parent ? lengths[*node.parent] + 1 : 0);
    require_room("steps on a path", lengths.back(), kMaxPathLength);
    require_possible(node.own, total);
    require_possible(node.unlisted, total);
    // A thread static's name is only a guess from its type.
    const bool is_guessed = !node.parent && node.root_kind == RootKind::kThreadStatic;
    const uint64_t owner = node.static_owner ? type_keys[*node.static_owner] : 0;
    keys.push_back(
        key_of_step(node.parent ? keys[*node.parent] : key_of_root(node.root_kind, owner),
                    key_of_name(is_guessed ? "" : node.field), type_keys[node.type]));
  }
  for (const CensusOrigin& origin : origins) {
    require_defined("path", origin.node, nodes.size());
    require_defined("age band", origin.age_band.value_or(0), kAgeBands);
    require_possible(origin.amount, total);
  }
  if (!std::ranges::is_sorted(origins, {}, &CensusOrigin::node)) {
    throw FormatError("a census's origins are out of order");
  }
  for (const CensusLink& link : links) {
    require_defined("path", std::max(link.from, link.to), nodes.size());
  }
}

std::vector<uint64_t> Census::sorted_keys() const {
  std::vector<uint64_t> sorted = keys;
  std::ranges::sort(sorted);
  return sorted;
}

}  // namespace heapbuddy
