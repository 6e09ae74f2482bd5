#pragma once

#include <vector>

#include "libheapbuddy/base/progress.h"
#include "libheapbuddy/model/heap_graph.h"

namespace heapbuddy {

// One object dominates another if every path from a root to the other passes through it, so that
// the other would be freed with it. An object retains itself and all that it dominates. Only the
// paths from the other's own tier of roots count (HeapGraph::tier_of).
//
// The tree is laid out in preorder: the descendants of the node at a position fill the positions
// up to its `end`. Position 0 stands for the roots together, and has no object.
//
// Objects without a path from a root are arranged among themselves, as if those that nothing
// refers to were roots. They take no share of what a root can reach.
struct Dominators {
  struct Node {
    ObjectId object;
    uint32_t end;
    uint64_t retained_bytes;
  };

  std::vector<Node> nodes;
  uint32_t first_without_path = 0;  // all later positions have none either
  std::vector<Root> holding_roots;  // without those whose object an earlier tier reaches

  template <class Visit>
  void for_each_child(uint32_t position, Visit visit) const {
    for (uint32_t child = position + 1; child < nodes[position].end; child = nodes[child].end) {
      visit(child);
    }
  }
};

Dominators find_dominators(const HeapGraph& graph, const ProgressCallback& report_progress = {});

}  // namespace heapbuddy
