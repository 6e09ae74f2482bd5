#pragma once

#include <cstdint>
#include <optional>

#include "libheapbuddy/model/heap_graph.h"
#include "libheapbuddy/model/object_contents.h"

namespace heapbuddy {

// Where one of the framework's collections keeps its count and its items. A class derived from one
// counts as that.
struct CollectionLayout {
  enum class Kind { kList, kStack, kQueue, kHashed, kText, kStream };

  Kind kind = Kind::kList;
  const FieldDefinition* used = nullptr;   // slots
  const FieldDefinition* freed = nullptr;  // among those; may be null
  const FieldDefinition* head = nullptr;   // of a queue
  const FieldDefinition* items = nullptr;
  const FieldDefinition* second_array =
      nullptr;  // with as many slots, such as the buckets; may be null

  // Nothing if the dump lacks the object's contents.
  std::optional<uint64_t> count_in(const ObjectContents& contents) const;
};

std::optional<CollectionLayout> collection_layout(const HeapGraph& graph, ClassId type);

}  // namespace heapbuddy
