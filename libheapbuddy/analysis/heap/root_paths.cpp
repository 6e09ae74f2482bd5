#include "libheapbuddy/analysis/heap/root_paths.h"

#include <algorithm>
#include <tuple>

namespace heapbuddy {
namespace {

constexpr ShapeId kNotYetShaped = UINT32_MAX;

}  // namespace

RootPaths::RootPaths(const HeapGraph& graph)
    : graph_(graph),
      shapes_(graph),
      arrivals_(graph.size()),
      known_shapes_(graph.size(), PathShapes::kNoPath) {
  std::vector<ObjectId> queue;
  queue.reserve(graph.size());
  size_t next = 0;
  for (auto root = graph.roots.begin(); root != graph.roots.end();) {
    for (const RootKind now = graph.tier_of(*root);
         root != graph.roots.end() && graph.tier_of(*root) == now; ++root) {
      if (known_shapes_[root->object] != PathShapes::kNoPath) continue;
      known_shapes_[root->object] = shapes_.start(*root);
      queue.push_back(root->object);
    }
    for (; next < queue.size(); ++next) {
      const ObjectId holder = queue[next];
      for (uint32_t edge = graph.first_edge[holder]; edge < graph.first_edge[holder + 1]; ++edge) {
        const ObjectId target = graph.edges[edge].target;
        if (known_shapes_[target] != PathShapes::kNoPath) continue;
        known_shapes_[target] = kNotYetShaped;
        arrivals_[target] = {holder, edge};
        queue.push_back(target);
      }
    }
  }
}

ShapeId RootPaths::shape_of(ObjectId object) {
  for (; known_shapes_[object] == kNotYetShaped; object = arrivals_[object].holder) {
    pending_.push_back(object);
  }
  ShapeId shape = known_shapes_[object];
  for (; !pending_.empty(); pending_.pop_back()) {
    const auto [holder, edge] = arrivals_[pending_.back()];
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
