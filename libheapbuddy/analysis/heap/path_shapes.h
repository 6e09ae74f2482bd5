#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "libheapbuddy/census/shape_table.h"
#include "libheapbuddy/model/generated_names.h"
#include "libheapbuddy/model/heap_graph.h"

namespace heapbuddy {

// The shapes of the paths in a dump.
class PathShapes {
 public:
  static constexpr ShapeId kNoPath = ShapeTable::kNoPath;

  explicit PathShapes(const HeapGraph& graph) : graph_(graph) {}

  ShapeId start(const Root& root);
  ShapeId extend(ShapeId shape, ObjectId holder, const Edge& edge);

  // Null for kNoPath.
  const RootPlace* root_of(ShapeId shape) const;
  const ShapeTable& table() const { return table_; }
  std::vector<std::string> steps_of(ShapeId shape) const { return table_.steps_of(shape); }
  std::string text_of(ShapeId shape) const { return table_.text_of(shape); }

 private:
  const HeapGraph& graph_;
  ShapeTable table_;
  std::map<std::string, const RootPlace*> places_;  // by their text
  // From a shape, the holder's class, an offset and the target's class.
  std::map<std::array<uint32_t, 4>, ShapeId> extensions_;
};

}  // namespace heapbuddy
