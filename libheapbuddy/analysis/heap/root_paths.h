#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/analysis/heap/spanning_tree.h"
#include "libheapbuddy/model/heap_graph.h"

namespace heapbuddy {

// For each object, the shape of a shortest path from a root of its tier (HeapGraph::tier_of).
class RootPaths {
 public:
  explicit RootPaths(const HeapGraph& graph);

  // PathShapes::kNoPath if no root reaches the object.
  ShapeId shape_of(ObjectId object);
  const PathShapes& shapes() const { return shapes_; }

 private:
  const HeapGraph& graph_;
  PathShapes shapes_;
  SpanningTree tree_;
  std::vector<ShapeId> known_shapes_;
  std::vector<ObjectId> pending_;
};

// Counts objects by the shape of their path, to name the commonest.
class ShapeTally {
 public:
  void add(ShapeId shape) { ++counts_[shape]; }
  bool empty() const { return counts_.empty(); }
  ShapeId commonest() const;

 private:
  std::unordered_map<ShapeId, uint64_t> counts_;
};

}  // namespace heapbuddy
