#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/heap/root_paths.h"
#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/model/heap_graph.h"

namespace heapbuddy {

struct ObjectChange {
  int64_t objects = 0;
  int64_t bytes = 0;

  void add(const HeapObject& object, int64_t sign = 1) {
    objects += sign;
    bytes += sign * static_cast<int64_t>(object.bytes());
  }
};

struct DumpDifference {
  std::string type;
  StackId stack = kNoSite;
  ObjectChange change;
  ObjectChange appeared;
  ShapeTally holders;
  std::optional<std::string> held_by;
};

// What a row is, besides a type. Only within one exact run does an object's birth tell that it is
// new, as sites need.
enum class DumpGrouping { kByType, kBySite, kByHolder };

// The groups whose objects differ.
std::vector<DumpDifference> compare_dumps(const HeapGraph& before, const HeapGraph& after,
                                          DumpGrouping grouping, const Charging& charging);

}  // namespace heapbuddy
