#include "libheapbuddy/analysis/heap/dominators.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

// Lengauer and Tarjan's algorithm with path compression. Vertices are the objects' numbers in
// depth-first preorder; vertex 0 stands for the roots together. Nothing recurses, because a path
// may be as long as the heap is large, and each array goes as soon as it has served.
namespace heapbuddy {
namespace {

using Vertex = uint32_t;
using Vertices = std::vector<Vertex>;

void release(Vertices& vertices) { Vertices().swap(vertices); }

class DominatorSearch {
 public:
  explicit DominatorSearch(const HeapGraph& graph)
      : graph_(graph), count_(graph.size() + 1), vertex_of_(graph.size()) {
    objects_.reserve(count_);
    parents_.reserve(count_);
    objects_.push_back(kNoObject);
    parents_.push_back(0);
  }

  void number_vertices() {
    Vertices next_edges(count_);
    std::optional<RootKind> tier;
    for (const Root& root : graph_.roots) {
      if (std::exchange(tier, graph_.tier_of(root)) != graph_.tier_of(root)) start_tier();
      descend(root.object, next_edges);
      if (vertex_of_[root.object] >= tier_starts_.back()) holding_roots_.push_back(root);
    }
    start_tier();
    first_without_path_ = tier_starts_.back();
    if (first_without_path_ == count_) return;

    std::vector<bool> referred_to(graph_.size());
    for (const Edge& edge : graph_.edges) referred_to[edge.target] = true;
    for (ObjectId object = 0; object < graph_.size(); ++object) {
      if (!referred_to[object]) descend(object, next_edges);
    }
    for (ObjectId object = 0; object < graph_.size(); ++object) descend(object, next_edges);
  }

  // A predecessor that comes earlier is itself a candidate for semidominator, and is not kept.
  void collect_predecessors() {
    semis_ = parents_;
    for (const Root& root : holding_roots_) semis_[vertex_of_[root.object]] = 0;
    first_predecessor_.assign(size_t{count_} + 1, 0);
    for_each_edge([&](Vertex from, Vertex to) {
      if (from > to) ++first_predecessor_[to];
      semis_[to] = std::min(semis_[to], from);
    });
    std::partial_sum(first_predecessor_.begin(), first_predecessor_.end(),
                     first_predecessor_.begin());
    predecessors_.resize(first_predecessor_.back());
    for_each_edge([&](Vertex from, Vertex to) {
      if (from > to) predecessors_[--first_predecessor_[to]] = from;
    });
    release(vertex_of_);
  }

  void find_immediate_dominators() {
    best_.resize(count_);
    std::iota(best_.begin(), best_.end(), 0);
    // Until a vertex's turn, its entry heads the list of those it semidominates. From then until
    // their semidominator's turn, it links that list.
    dominators_.assign(count_, 0);
    for (Vertex vertex = count_ - 1; vertex > 0; --vertex) {
      for (Vertex waiting = dominators_[vertex]; waiting != 0;) {
        const Vertex best = best_above(waiting, vertex);
        waiting = std::exchange(dominators_[waiting], semis_[best] < vertex ? best : vertex);
      }
      Vertex& semi = semis_[vertex];
      for (uint32_t at = first_predecessor_[vertex]; at < first_predecessor_[vertex + 1]; ++at) {
        semi = std::min(semi, semis_[best_above(predecessors_[at], vertex)]);
      }
      dominators_[vertex] = semi == 0 ? 0 : std::exchange(dominators_[semi], vertex);
    }
    for (Vertex vertex = 1; vertex < count_; ++vertex) {
      Vertex& dominator = dominators_[vertex];
      if (dominator != semis_[vertex]) dominator = dominators_[dominator];
    }
    for (Vertices* spent : {&parents_, &semis_, &best_, &first_predecessor_, &predecessors_}) {
      release(*spent);
    }
  }

  // A dominator's number is below those it dominates, so sums and places each take one pass.
  Dominators lay_out() {
    Vertices sizes(count_, 1);
    for (Vertex vertex = count_ - 1; vertex > 0; --vertex) {
      sizes[dominators_[vertex]] += sizes[vertex];
    }
    Dominators tree{std::vector<Dominators::Node>(count_), first_without_path_,
                    std::move(holding_roots_)};
    tree.nodes[0] = {kNoObject, count_, 0};
    // Once a vertex is placed, its size gives way to the position of its next child.
    Vertices& next_child = sizes;
    next_child[0] = 1;
    for (Vertex vertex = 1; vertex < count_; ++vertex) {
      const uint32_t position = next_child[dominators_[vertex]];
      const uint32_t end = position + sizes[vertex];
      next_child[dominators_[vertex]] = end;
      next_child[vertex] = position + 1;
      tree.nodes[position] = {objects_[vertex], end, graph_.objects[objects_[vertex]].bytes()};
    }
    for (uint32_t position = count_; position-- > 0;) {
      tree.for_each_child(position, [&](uint32_t child) {
        tree.nodes[position].retained_bytes += tree.nodes[child].retained_bytes;
      });
    }
    return tree;
  }

 private:
  void start_tier() { tier_starts_.push_back(static_cast<Vertex>(objects_.size())); }

  void descend(ObjectId start, Vertices& next_edges) {
    Vertex current = 0;
    const auto enter = [&](ObjectId object) {
      if (vertex_of_[object] != 0) return;
      parents_.push_back(current);
      current = vertex_of_[object] = static_cast<Vertex>(objects_.size());
      objects_.push_back(object);
      next_edges[current] = graph_.first_edge[object];
    };
    for (enter(start); current != 0;) {
      if (next_edges[current] == graph_.first_edge[objects_[current] + 1]) {
        current = parents_[current];
      } else {
        enter(graph_.edges[next_edges[current]++].target);
      }
    }
  }

  // Leaves out those into an earlier tier. Objects without a path are the last tier.
  template <class Visit>
  void for_each_edge(Visit visit) const {
    for (ObjectId object = 0; object < graph_.size(); ++object) {
      const Vertex from = vertex_of_[object];
      const Vertex tier_start = *(std::ranges::upper_bound(tier_starts_, from) - 1);
      for (const Edge& edge : graph_.edges_of(object)) {
        const Vertex to = vertex_of_[edge.target];
        if (to >= tier_start) visit(from, to);
      }
    }
  }

  // Of `vertex` and those of its ancestors that come after `limit`, the one with the lowest
  // semidominator. It shortens the path, reversing the links on the way up to find the way down.
  Vertex best_above(Vertex vertex, Vertex limit) {
    Vertex below = 0;
    while (parents_[vertex] > limit) {
      below = std::exchange(vertex, std::exchange(parents_[vertex], below));
    }
    while (below != 0) {
      if (semis_[best_[vertex]] < semis_[best_[below]]) best_[below] = best_[vertex];
      vertex = std::exchange(below, std::exchange(parents_[below], parents_[vertex]));
    }
    return best_[vertex];
  }

  const HeapGraph& graph_;
  const Vertex count_;
  Vertex first_without_path_ = 0;
  Vertices tier_starts_;
  std::vector<Root> holding_roots_;
  Vertices vertex_of_;  // by object; the others are by vertex
  std::vector<ObjectId> objects_;
  Vertices parents_;
  Vertices semis_;
  Vertices best_;
  Vertices first_predecessor_;
  Vertices predecessors_;
  Vertices dominators_;
};

}  // namespace

Dominators find_dominators(const HeapGraph& graph, const ProgressCallback& report_progress) {
  const auto report = [&](double fraction) {
    if (report_progress) report_progress(fraction);
  };
  DominatorSearch search(graph);
  search.number_vertices();
  report(0.3);
  search.collect_predecessors();
  report(0.55);
  search.find_immediate_dominators();
  report(0.8);
  return search.lay_out();
}

}  // namespace heapbuddy
