#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "libheapbuddy/format/dump_records.h"

namespace heapbuddy {

using ShapeId = uint32_t;

// "List<Receipt>" for "System.Collections.Generic.List<Shop.Receipt>".
std::string short_name(std::string_view type);

// "GC handle", or for a stack with the `name` of its thread: "stack of "Worker" (conservative)".
std::string text_of_root(RootKind kind, const std::string& name);
// "static Bus.Tick", from what a CensusNode says of a root.
std::string text_of_root(RootKind kind, std::string_view static_owner, std::string field);

// The shape of a path is what it has in common with its like: types and field names, without array
// indices, the insides of collections, or the number of times that a loop went round.
// Paths that read the same have the same id.
class ShapeTable {
 public:
  static constexpr ShapeId kNoPath = 0;

  ShapeTable();

  // `is_array` says that the root is a static field with an array.
  ShapeId start(const std::string& root, bool is_array);
  // `holder` and `target` are the names of types. `field` may be kEphemeronField.
  ShapeId extend(ShapeId shape, std::string_view holder, std::string_view field,
                 std::string_view target);

  // As it was given to start().
  const std::string& root_of(ShapeId shape) const { return *labels_[shapes_[shape]->root]; }
  // Whether it ends in a collection's own arrays or nodes.
  bool is_inside_collection(ShapeId shape) const {
    return shapes_[shape]->opening > Opening::kArray;
  }
  // The first is the root, with "[*]" if that is an array.
  std::vector<std::string> steps_of(ShapeId shape) const;
  // "static Bus.Tick -> Action.delegates[*] -> Action.m_target"
  std::string text_of(ShapeId shape) const;

 private:
  using LabelId = uint32_t;

  // One label, or several that a run of steps repeats in any order.
  struct Step {
    std::vector<LabelId> labels;
    bool repeats = false;

    auto operator<=>(const Step&) const = default;
  };

  // A last step that the next edge will complete.
  enum class Opening : uint8_t { kNone, kArray, kCollection, kCollectionArray };

  struct Shape {
    LabelId root = 0;
    std::vector<Step> steps;
    Opening opening = Opening::kNone;

    auto operator<=>(const Shape&) const = default;
  };

  Shape extended(Shape shape, std::string_view holder, const std::string& field,
                 std::string_view target);
  void close_step(Shape& shape, const std::string& text, bool repeats = false);
  LabelId label_of(const std::string& text);
  ShapeId id_of(Shape shape);

  std::map<std::string, LabelId> label_ids_;
  std::vector<const std::string*> labels_;
  std::map<Shape, ShapeId> shape_ids_;
  std::vector<const Shape*> shapes_;
};

}  // namespace heapbuddy
