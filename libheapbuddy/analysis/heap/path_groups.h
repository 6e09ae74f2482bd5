#pragma once

#include <string>
#include <vector>

#include "libheapbuddy/analysis/heap/root_paths.h"
#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/model/heap_graph.h"

namespace heapbuddy {

struct PathGroup {
  ClassId type = 0;
  ShapeId shape = PathShapes::kNoPath;
  uint64_t objects = 0;
  uint64_t bytes = 0;
  uint64_t recorded_objects = 0;
  double recorded_age = 0;
  std::vector<StackId> sites;  // of each object
};

struct SiteCount {
  StackId stack;
  uint32_t objects;
};

// The objects of a type, grouped by the shape of their path, the most bytes first. `wanted` is as
// for an ObjectChoice.
std::vector<PathGroup> group_by_path(const HeapGraph& graph, RootPaths& paths,
                                     const std::string& wanted, const Charging& charging);

// The commonest first, and the unrecorded last.
std::vector<SiteCount> count_sites(std::vector<StackId> stacks);

}  // namespace heapbuddy
