#pragma once

#include <string>
#include <vector>

#include "libheapbuddy/analysis/heap/dominators.h"

namespace heapbuddy {

// The dominator tree at a size that people can read. Siblings of one type are one node, which also
// takes in the objects of that type directly beneath them, such as the rest of a linked list. A few
// siblings that are large, and larger than their like, have a node each.
struct HolderNode {
  std::string type;  // empty for the whole heap, and for the children too small to list
  std::string root;  // at the top level: "static Bus.Tick", or "shared by" several such
  uint64_t objects = 0;
  uint64_t shallow_bytes = 0;
  uint64_t retained_bytes = 0;       // the shallow bytes plus the children's retained bytes
  std::vector<HolderNode> children;  // the largest first; none at the depth limit
  ObjectId largest = kNoObject;      // the sibling that retains most; only with a type
  uint64_t largest_retained_bytes = 0;
};

struct HolderTreeLimits {
  size_t depth = 12;
  double min_share = 0.005;  // of the heap, for a node of its own
};

// The top node is the whole heap.
HolderNode holder_tree(const HeapGraph& graph, const Dominators& dominators,
                       const HolderTreeLimits& limits = {});

}  // namespace heapbuddy
