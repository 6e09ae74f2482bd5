#include "libheapbuddy/format/predictions.h"

#include <new>

#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/format/limits.h"

namespace heapbuddy {
namespace {

// Turns a figure into its remainder, or back. Returns the figure.
template <Direction kDirection>
uint64_t apply(uint64_t& value, uint64_t prediction) {
  if constexpr (kDirection == Direction::kUnpack) return value += prediction;
  value -= prediction;
  return value + prediction;
}

// The same where the remainder is stored as a plain number, which a negative one would make long.
template <Direction kDirection>
uint64_t apply_zigzagged(uint64_t& value, uint64_t prediction) {
  if constexpr (kDirection == Direction::kUnpack) value = unzigzag(value);
  const uint64_t figure = apply<kDirection>(value, prediction);
  if constexpr (kDirection == Direction::kPack) value = zigzag(value);
  return figure;
}

}  // namespace

template <Direction kDirection>
void Predictions<kDirection>::define(const ContextDefinition& context) {
  require_room("contexts", contexts_.size(), kMaxContexts);
  require_defined("type", context.type, kMaxTypes);
  contexts_.push_back({context.type, 0, 0, 0, 0});
  if (contexts_.failed() || !types_.extend_to(size_t{context.type} + 1)) throw std::bad_alloc();
}

template <Direction kDirection>
void Predictions<kDirection>::begin(const Changes& changes) {
  ++record_;
  collected_ = changes.collected;
}

template <Direction kDirection>
void Predictions<kDirection>::convert(ContextChange& change) {
  require_defined("context", change.context, contexts_.size());
  constexpr auto kApply = apply<kDirection>;
  Context& context = contexts_[change.context];
  Counters& counters = change.difference;

  Peer& peer = peers_[context.objects % peers_.size()];
  const bool has_peer = peer.record == record_ && peer.before == context.objects;
  const uint64_t objects = kApply(counters.allocated_objects, has_peer ? peer.now : 0);
  peer = {record_, context.objects, static_cast<uint32_t>(objects)};
  context.objects = peer.now;

  const uint64_t bytes = kApply(counters.allocated_bytes, objects * context.size);
  if (objects != 0 && bytes != objects * context.size) {
    context.size = static_cast<uint32_t>((bytes / objects + 4) / 8 * 8);
  }

  // Between collections all new objects are live, and a collection frees nearly all young ones.
  const uint64_t usual_objects = collected_ ? -uint64_t{context.young_objects} : objects;
  const uint64_t usual_bytes = collected_ ? -uint64_t{context.young_bytes} : bytes;
  const uint64_t live_objects = kApply(counters.live_objects, usual_objects);
  const uint64_t live_bytes =
      kApply(counters.live_bytes, usual_bytes + (live_objects - usual_objects) * context.size);
  kApply(counters.live_weight, counters.live_age * context.size);

  context.young_objects = collected_ ? 0 : context.young_objects + live_objects;
  context.young_bytes = collected_ ? 0 : context.young_bytes + live_bytes;
  types_[context.type].objects += live_objects;
  types_[context.type].bytes += live_bytes;
}

template <Direction kDirection>
void Predictions<kDirection>::convert(TypeTableRow& row) const {
  const Live live = row.type < types_.size() ? types_[row.type] : Live{};
  apply_zigzagged<kDirection>(row.live_objects, live.objects);
  apply_zigzagged<kDirection>(row.live_bytes, live.bytes);
}

template <Direction kDirection>
void Predictions<kDirection>::convert(Survivors& survivors) const {
  require_defined("context", survivors.context, contexts_.size());
  apply_zigzagged<kDirection>(survivors.bytes,
                              survivors.objects * contexts_[survivors.context].size);
}

template <Direction kDirection>
void Predictions<kDirection>::convert_number(Tag tag, size_t index, uint64_t& number) {
  require_room("numbers in a record", index, kMaxNumbers);
  uint64_t& previous = previous_numbers_[slot_of(tag)][index];
  previous = apply_zigzagged<kDirection>(number, previous);
}

template class Predictions<Direction::kPack>;
template class Predictions<Direction::kUnpack>;

}  // namespace heapbuddy
