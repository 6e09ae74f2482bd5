#include "libheapbuddy/analysis/leaks/causes/thread_locals.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "libheapbuddy/analysis/leaks/causes/cause.h"
#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

constexpr std::string_view kSlot = "System.Threading.ThreadLocal.LinkedSlot<";
constexpr std::string_view kThreadsArray = "System.Threading.ThreadLocal.LinkedSlotVolatile<";
constexpr uint64_t kThreadLocalBytes = 40;

// The threads' arrays through which most of the slots were reached, and not through a ThreadLocal.
std::optional<NodeId> arrays_before(const IndexedCensus& census, NodeId slots, uint64_t values) {
  const auto is_array = [&](NodeId node) {
    return census.type_of(node).name.starts_with(kThreadsArray);
  };
  if (const auto parent = census.nodes[slots].parent; parent && is_array(*parent)) return parent;
  const auto link = std::ranges::find_if(census.links, [&](const CensusLink& one) {
    return one.to == slots && is_array(one.from) && one.first_references * 2 > values;
  });
  return link != census.links.end() ? std::optional<NodeId>(link->from) : std::nullopt;
}

// At most. Those on a path that is too small are not listed.
uint64_t live_thread_locals(const IndexedCensus& census, NodeId slots) {
  const std::string type = "System.Threading.ThreadLocal<" +
                           std::string(census.type_of(slots).name.substr(kSlot.size()));
  uint64_t objects = 0;
  for (NodeId node = 0; node < census.nodes.size(); ++node) {
    if (census.type_of(node).name == type &&
        census.nodes[census.root_of(node)].root_kind != RootKind::kFinalizerQueue) {
      objects += census.nodes[node].own.objects;
    }
  }
  return std::max(objects, census.head.unlisted_below_bytes / kThreadLocalBytes);
}

// Each is held by a slot alone. With trackAllValues, the finalizer takes it away and keeps the
// slot.
uint64_t arrays_of_ended_threads(const IndexedCensus& census, NodeId slots) {
  uint64_t arrays = census.nodes[slots].unlisted.objects;
  for (const NodeId child : census.children(slots)) {
    if (census.nodes[child].field == "SlotArray") arrays += census.nodes[child].own.objects;
  }
  return arrays;
}

}  // namespace

bool lies_in_dead_thread_locals(const IndexedCensus& census, NodeId node) {
  std::optional<NodeId> slots = census.nodes[node].parent;
  while (slots && !census.type_of(*slots).name.starts_with(kSlot)) {
    node = *slots;
    slots = census.nodes[node].parent;
  }
  const uint64_t values = census.nodes[node].own.objects;
  if (!slots || values < kManyObjects) return false;
  if (const std::optional<NodeId> arrays = arrays_before(census, *slots, values)) {
    return 2 * live_thread_locals(census, *slots) * census.nodes[*arrays].own.objects < values;
  }
  return excess(values, arrays_of_ended_threads(census, *slots)) < kManyObjects;
}

}  // namespace heapbuddy
