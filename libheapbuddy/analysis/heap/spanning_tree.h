#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "libheapbuddy/model/heap_graph.h"

namespace heapbuddy {

// One path from a root to each object that has any, found breadth first. The caller adds roots and
// grows the tree in turns, so earlier roots take all that they reach.
class SpanningTree {
 public:
  // How the search came to an object.
  struct Arrival {
    ObjectId holder = kNoObject;  // none for a root
    uint32_t index = kUnreached;  // in the graph's edges, or for a root in its roots
  };

  // When the search follows a reference.
  enum class Priority {
    kAtOnce,  // before any other, so that a linked list stays with the first to reach it
    kInTurn,
    kLast,  // only in grow_rest(), if nothing else has reached its target by then
  };

  explicit SpanningTree(const HeapGraph& graph) : graph_(graph), arrivals_(graph.size()) {
    order_.reserve(graph.size());
  }

  void add_root(uint32_t root) { reach(graph_.roots[root].object, {kNoObject, root}); }

  // `priority_of(holder, target)` is asked about each reference to an object not yet reached.
  template <class PriorityOf>
  void grow(PriorityOf priority_of) {
    while (!urgent_.empty() || next_ < order_.size()) {
      const bool is_urgent = !urgent_.empty();
      const ObjectId holder = is_urgent ? urgent_.back() : order_[next_++];
      if (is_urgent) urgent_.pop_back();
      for (uint32_t edge = graph_.first_edge[holder]; edge < graph_.first_edge[holder + 1];
           ++edge) {
        const ObjectId target = graph_.edges[edge].target;
        if (is_reached(target)) continue;
        const Priority priority = priority_of(holder, target);
        if (is_urgent && priority != Priority::kAtOnce) continue;  // its turn is still to come
        if (priority == Priority::kLast) {
          postponed_.push_back({holder, edge});
          continue;
        }
        reach(target, {holder, edge});
        if (priority == Priority::kAtOnce) urgent_.push_back(target);
      }
    }
  }

  template <class PriorityOf>
  void grow_rest(PriorityOf priority_of) {
    while (!postponed_.empty()) {
      for (const Arrival arrival : std::exchange(postponed_, {})) {
        reach(graph_.edges[arrival.index].target, arrival);
      }
      grow(priority_of);
    }
  }

  bool is_reached(ObjectId object) const { return arrivals_[object].index != kUnreached; }
  const Arrival& arrival_at(ObjectId object) const { return arrivals_[object]; }
  // The reached objects, each after its holder.
  const std::vector<ObjectId>& order() const { return order_; }

 private:
  static constexpr uint32_t kUnreached = UINT32_MAX;

  void reach(ObjectId object, Arrival arrival) {
    if (is_reached(object)) return;
    arrivals_[object] = arrival;
    order_.push_back(object);
  }

  const HeapGraph& graph_;
  std::vector<Arrival> arrivals_;
  std::vector<ObjectId> order_;
  size_t next_ = 0;
  std::vector<ObjectId> urgent_;
  std::vector<Arrival> postponed_;
};

}  // namespace heapbuddy
