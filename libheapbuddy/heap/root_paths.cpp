#include "libheapbuddy/heap/root_paths.h"

#include <algorithm>

namespace heapbuddy {
namespace {

constexpr ShapeId kNotYetShaped = UINT32_MAX;

RootKind tier_of(RootKind kind) { return kind < RootKind::kStack ? RootKind::kStatic : kind; }

}  // namespace

RootPaths::RootPaths(const HeapGraph& graph)
    : graph_(graph),
      shapes_(graph),
      arrivals_(graph.size()),
      known_shapes_(graph.size(), PathShapes::kNoPath) {
  std::vector<ObjectId> queue;
  queue.reserve(graph.size());
  size_t next = 0;
  const auto tier = [&](const Root& root) { return tier_of(graph.root_places[root.place].kind); };
  for (auto root = graph.roots.begin(); root != graph.roots.end();) {
    for (const RootKind now = tier(*root); root != graph.roots.end() && tier(*root) == now;
         ++root) {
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
