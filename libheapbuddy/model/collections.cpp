#include "libheapbuddy/model/collections.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

using Kind = CollectionLayout::Kind;

struct KnownClass {
  std::string_view name;  // without type arguments
  Kind kind;
  bool has_virtual_count = false;
};

constexpr auto kCollections = std::to_array<KnownClass>({
    {"System.Collections.Generic.List", Kind::kList},
    {"System.Collections.Generic.SortedList", Kind::kList},
    {"System.Collections.Generic.Stack", Kind::kStack},
    {"System.Collections.Generic.Queue", Kind::kQueue},
    {"System.Collections.Generic.Dictionary", Kind::kHashed},
    {"System.Collections.Generic.HashSet", Kind::kHashed},
    {"System.Collections.ArrayList", Kind::kList, true},
    {"System.Collections.ArrayList.FixedSizeArrayList", Kind::kView},
    {"System.Collections.ArrayList.IListWrapper", Kind::kView},
    {"System.Collections.ArrayList.Range", Kind::kView},
    {"System.Collections.ArrayList.ReadOnlyArrayList", Kind::kView},
    {"System.Collections.ArrayList.SyncArrayList", Kind::kView},
    {"System.Text.StringBuilder", Kind::kText},
    {"System.IO.MemoryStream", Kind::kStream, true},
});

const KnownClass* known_class(const HeapClass& one) {
  if (one.kind != ClassKind::kInstance) return nullptr;
  const auto known = std::ranges::find(
      kCollections, std::string_view(one.name).substr(0, one.name.find('<')), &KnownClass::name);
  return known != kCollections.end() ? &*known : nullptr;
}

// The fields go by several names in different versions of the class library.
CollectionLayout fields_of(const HeapGraph& graph, ClassId type, Kind kind) {
  const auto field = [&](std::initializer_list<std::string_view> names) {
    return find_member(graph, type, names);
  };
  switch (kind) {
    case Kind::kHashed:
      return {.kind = kind,
              .used = field({"count", "_count", "m_count"}),
              .skipped = field({"freeCount", "_freeCount"}),
              .items = field({"entries", "_entries", "_slots", "m_slots"}),
              .second_array = field({"buckets", "_buckets", "m_buckets"})};
    case Kind::kText:
      return {.kind = kind, .used = field({"m_ChunkLength"}), .items = field({"m_ChunkChars"})};
    case Kind::kStream:
      return {.kind = kind,
              .used = field({"_length"}),
              .skipped = field({"_origin"}),
              .first = field({"_origin"}),
              .items = field({"_buffer"})};
    case Kind::kView:
      return {.kind = kind,
              .used = field({"_baseSize"}),
              .first = field({"_baseIndex"}),
              .items = field({"_list", "_baseList"})};
    default:
      return {.kind = kind,
              .used = field({"_size"}),
              .first = field({"_head"}),
              .items = field({"_items", "_array", "keys"}),
              .second_array = field({"values"})};
  }
}

std::optional<uint64_t> number_in(const ObjectContents& contents, const FieldDefinition* field) {
  return field != nullptr ? contents.bits_at(field->offset, size_of(field->type)) : std::nullopt;
}

}  // namespace

std::optional<uint64_t> CollectionLayout::count_in(const ObjectContents& contents) const {
  const std::optional<uint64_t> slots = number_in(contents, used);
  const std::optional<uint64_t> free_slots = skipped != nullptr ? number_in(contents, skipped) : 0;
  return slots && free_slots ? std::optional(excess(*slots, *free_slots)) : std::nullopt;
}

uint64_t CollectionLayout::first_slot_in(const ObjectContents& contents) const {
  return number_in(contents, first).value_or(0);
}

std::optional<CollectionLayout> collection_layout(const HeapGraph& graph, ClassId type) {
  bool is_extended = false;
  for (std::optional<uint64_t> one = type; one; one = graph.classes[*one].parent) {
    const KnownClass* const known = known_class(graph.classes[*one]);
    if (known == nullptr) {
      is_extended |= !graph.classes[*one].members.empty();
      continue;
    }
    CollectionLayout layout = fields_of(graph, static_cast<ClassId>(*one), known->kind);
    layout.is_extended = is_extended;
    layout.may_delegate = is_extended && known->has_virtual_count;
    const bool is_whole = (layout.used != nullptr || layout.kind == Kind::kView) &&
                          layout.items != nullptr && layout.items->type == FieldType::kReference;
    return is_whole ? std::optional(layout) : std::nullopt;
  }
  return std::nullopt;
}

// Only a stream with a buffer of its own can expand, but closing it clears that flag. Its buffer
// is then still exposed, and used from the first byte.
std::optional<uint64_t> own_capacity_of(const HeapGraph& graph, ClassId stream_type,
                                        const ObjectContents& contents) {
  const auto number = [&](std::string_view name) {
    return number_in(contents, find_member(graph, stream_type, {name}));
  };
  const bool is_own =
      number("_expandable") == 1 ||
      (number("_isOpen") == 0 && number("_exposable") == 1 && number("_origin") == 0);
  return is_own ? number("_capacity") : std::nullopt;
}

}  // namespace heapbuddy
