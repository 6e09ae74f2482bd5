#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/model/heap_graph.h"

namespace heapbuddy {

bool is_object_id(const std::string& wanted);

// Which of a heap's types `wanted` means, as below. A type without objects has an empty name.
std::vector<bool> types_named(const std::vector<std::string>& names, const Symbols& symbols,
                              const std::string& wanted);

// The objects that a user names. `wanted` is an id, with or without a #; or a type's full name;
// failing that, one without namespaces; failing that, any part of one.
class ObjectChoice {
 public:
  // Throws an Error for an id that the dump lacks.
  ObjectChoice(const HeapGraph& graph, const std::string& wanted);

  bool has(ObjectId object) const {
    return id_ ? object == *id_ : classes_[graph_.objects[object].class_id];
  }

 private:
  const HeapGraph& graph_;
  std::optional<ObjectId> id_;
  std::vector<bool> classes_;
};

}  // namespace heapbuddy
