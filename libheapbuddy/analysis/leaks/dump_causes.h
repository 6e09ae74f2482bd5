#pragma once

#include <vector>

#include "libheapbuddy/analysis/leaks/cause.h"
#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/model/heap_graph.h"

namespace heapbuddy {

struct DumpCauses {
  // Those that grow or may, and the largest that do not. No two share an object.
  std::vector<Cause> structures;
  std::vector<bool> is_judged;  // by context: its objects are in something that was large enough
};

// Groups a dump's objects by what holds them. Its collection must be in the log, and its objects
// must have age bands.
DumpCauses find_dump_causes(const Profile& profile, const HeapGraph& graph,
                            const Charging& charging);

}  // namespace heapbuddy
