#pragma once

#include <cstdint>
#include <optional>

#include "libheapbuddy/model/heap_graph.h"
#include "libheapbuddy/model/object_contents.h"

namespace heapbuddy {

// Where one of the framework's collections keeps its count and its items. A class derived from one
// counts as that. Only `items` is never null.
struct CollectionLayout {
  // A view shows all or a range of another list, as ArrayList's wrappers do.
  enum class Kind { kList, kStack, kQueue, kHashed, kText, kStream, kView };

  Kind kind = Kind::kList;
  const FieldDefinition* used = nullptr;          // slots; null only in a view of a whole list
  const FieldDefinition* skipped = nullptr;       // among those: removed, or before the origin
  const FieldDefinition* first = nullptr;         // the slot of the first item
  const FieldDefinition* items = nullptr;         // an array, or a view's list
  const FieldDefinition* second_array = nullptr;  // with as many slots, such as the buckets
  // A derived class has fields of its own, so the object is of use even without items.
  bool is_extended = false;
  // A derived class may have overridden the count and keep its items behind those fields.
  bool may_delegate = false;

  // Nothing if the dump lacks the object's contents.
  std::optional<uint64_t> count_in(const ObjectContents& contents) const;
  uint64_t first_slot_in(const ObjectContents& contents) const;
};

std::optional<CollectionLayout> collection_layout(const HeapGraph& graph, ClassId type);

// A MemoryStream's capacity, if it may have made its buffer itself. It did if the buffer has that
// length; otherwise it is a window on an array that it was given.
std::optional<uint64_t> own_capacity_of(const HeapGraph& graph, ClassId stream_type,
                                        const ObjectContents& contents);

}  // namespace heapbuddy
