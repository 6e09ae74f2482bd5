#pragma once

#include <vector>

#include "libheapbuddy/analysis/heap/dominators.h"
#include "libheapbuddy/analysis/run/sites.h"

namespace heapbuddy {

// What a set of objects retains. An object that another of the set retains counts once.
struct RetainedSize {
  ClassId type = 0;
  StackId stack = kNoSite;
  uint64_t objects = 0;
  uint64_t shallow_bytes = 0;
  uint64_t retained_bytes = 0;
  uint32_t counted_until = 0;  // a position in the tree
  ObjectId first_object = kNoObject;

  // Positions must come in order.
  void add(const HeapGraph& graph, const Dominators& dominators, uint32_t position) {
    const Dominators::Node& node = dominators.nodes[position];
    if (objects++ == 0) first_object = node.object;
    shallow_bytes += graph.objects[node.object].bytes();
    if (position < counted_until) return;
    retained_bytes += node.retained_bytes;
    counted_until = node.end;
  }
};

// By ClassId; a class that is not the first of its name has no objects.
std::vector<RetainedSize> retained_of_types(const HeapGraph& graph, const Dominators& dominators);

std::vector<RetainedSize> retained_of_sites(const HeapGraph& graph, const Dominators& dominators,
                                            const Charging& charging);

inline ClassId type_at(const HeapGraph& graph, const Dominators& dominators, uint32_t position) {
  return graph.class_of(dominators.nodes[position].object).type;
}

}  // namespace heapbuddy
