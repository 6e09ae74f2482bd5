#include "libheapbuddy/analysis/heap/root_paths.h"

#include <algorithm>
#include <tuple>

namespace heapbuddy {
namespace {

constexpr ShapeId kNotYetShaped = UINT32_MAX;

}  // namespace

RootPaths::RootPaths(const HeapGraph& graph)
    : graph_(graph), shapes_(graph), tree_(graph), known_shapes_(graph.size(), kNotYetShaped) {
  for (uint32_t index = 0; index < graph.roots.size(); ++index) {
    const Root& root = graph.roots[index];
    if (!tree_.is_reached(root.object)) known_shapes_[root.object] = shapes_.start(root);
    tree_.add_root(index);
    if (index + 1 < graph.roots.size() &&
        graph.tier_of(graph.roots[index + 1]) == graph.tier_of(root)) {
      continue;
    }
    tree_.grow([](ObjectId, ObjectId) { return SpanningTree::Priority::kInTurn; });
  }
}

ShapeId RootPaths::shape_of(ObjectId object) {
  if (!tree_.is_reached(object)) return PathShapes::kNoPath;
  for (; known_shapes_[object] == kNotYetShaped; object = tree_.arrival_at(object).holder) {
    pending_.push_back(object);
  }
  ShapeId shape = known_shapes_[object];
  for (; !pending_.empty(); pending_.pop_back()) {
    const auto [holder, edge] = tree_.arrival_at(pending_.back());
    shape = known_shapes_[pending_.back()] = shapes_.extend(shape, holder, graph_.edges[edge]);
  }
  return shape;
}

ShapeId ShapeTally::commonest() const {
  return std::max_element(counts_.begin(), counts_.end(),
                          [](const auto& one, const auto& other) {
                            return std::tie(one.second, other.first) <
                                   std::tie(other.second, one.first);
                          })
      ->first;
}

}  // namespace heapbuddy
