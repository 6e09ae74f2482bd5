#include "libheapbuddy/model/collections.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

using Kind = CollectionLayout::Kind;

constexpr auto kCollections = std::to_array<std::pair<std::string_view, Kind>>({
    {"System.Collections.Generic.List<", Kind::kList},
    {"System.Collections.ArrayList", Kind::kList},
    {"System.Collections.Generic.SortedList<", Kind::kList},
    {"System.Collections.Generic.Stack<", Kind::kStack},
    {"System.Collections.Generic.Queue<", Kind::kQueue},
    {"System.Collections.Generic.Dictionary<", Kind::kHashed},
    {"System.Collections.Generic.HashSet<", Kind::kHashed},
    {"System.Text.StringBuilder", Kind::kText},
    {"System.IO.MemoryStream", Kind::kStream},
});

}  // namespace

std::optional<uint64_t> CollectionLayout::count_in(const ObjectContents& contents) const {
  const std::optional<uint64_t> slots = contents.bits_at(used->offset, 4);
  const std::optional<uint64_t> free_slots =
      freed != nullptr ? contents.bits_at(freed->offset, 4) : 0;
  return slots && free_slots ? std::optional(excess(*slots, *free_slots)) : std::nullopt;
}

// The fields go by several names in different versions of the class library.
std::optional<CollectionLayout> collection_layout(const HeapGraph& graph, ClassId type) {
  for (std::optional<uint64_t> one = type; one; one = graph.classes[*one].parent) {
    const auto known = std::ranges::find_if(kCollections, [&](const auto& entry) {
      return graph.classes[*one].name.starts_with(entry.first);
    });
    if (known == kCollections.end() || graph.classes[*one].kind != ClassKind::kInstance) continue;
    const auto field = [&](std::initializer_list<std::string_view> names) {
      return find_member(graph, static_cast<ClassId>(*one), names);
    };
    const CollectionLayout layout = {
        known->second,
        field({"_size", "count", "_count", "m_count", "m_ChunkLength", "_length"}),
        field({"freeCount", "_freeCount"}),
        field({"_head"}),
        known->second == Kind::kHashed
            ? field({"entries", "_entries", "_slots", "m_slots"})
            : field({"_items", "_array", "m_ChunkChars", "_buffer", "keys"}),
        known->second == Kind::kHashed ? field({"buckets", "_buckets", "m_buckets"})
                                       : field({"values"})};
    const bool is_whole = layout.used != nullptr && layout.items != nullptr &&
                          layout.items->type == FieldType::kReference;
    return is_whole ? std::optional(layout) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace heapbuddy
