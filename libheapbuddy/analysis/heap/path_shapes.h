#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "libheapbuddy/model/heap_graph.h"

namespace heapbuddy {

using ShapeId = uint32_t;

// "List<Receipt>" for "System.Collections.Generic.List<Shop.Receipt>".
std::string short_name(std::string_view type);

// The shape of a path is what it has in common with its like: types and field names, without array
// indices, the insides of collections, or the number of times that a loop went round.
// Paths that read the same have the same id.
class PathShapes {
 public:
  static constexpr ShapeId kNoPath = 0;

  explicit PathShapes(const HeapGraph& graph);

  ShapeId start(const Root& root);
  ShapeId extend(ShapeId shape, ObjectId holder, const Edge& edge);

  // Null for kNoPath.
  const RootPlace* root_of(ShapeId shape) const;
  // The first is the root, with "[*]" if that is an array.
  std::vector<std::string> steps_of(ShapeId shape) const;
  // "static Bus.Tick -> Action.delegates[*] -> Action.m_target"
  std::string text_of(ShapeId shape) const;

 private:
  using LabelId = uint32_t;

  enum class Role : uint8_t { kPlain, kArray, kCollection, kCollectionPart };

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

  static Role role_of(const HeapClass& heap_class);
  Shape extended(Shape shape, ClassId holder, uint64_t offset, ClassId target);
  void close_step(Shape& shape, const std::string& text, bool repeats = false);
  LabelId label_of(const std::string& text);
  ShapeId id_of(Shape shape);

  const HeapGraph& graph_;
  std::vector<Role> roles_;
  std::map<std::string, LabelId> label_ids_;
  std::vector<const std::string*> labels_;
  std::map<LabelId, const RootPlace*> places_;
  std::map<Shape, ShapeId> shape_ids_;
  std::vector<const Shape*> shapes_;
  // From a shape, the holder's class, an offset and the target's class.
  std::map<std::array<uint32_t, 4>, ShapeId> extensions_;
};

// The short_name() of a type as the source has it. A compiler's type keeps the class that it is
// nested in.
std::string brief_type(const std::string& type);

}  // namespace heapbuddy
