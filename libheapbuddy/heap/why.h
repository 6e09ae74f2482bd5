#pragma once

#include "libheapbuddy/analysis/selection.h"
#include "libheapbuddy/analysis/sites.h"
#include "libheapbuddy/heap/heap_graph.h"

namespace heapbuddy {

// The objects of a type, in a row for each shape of path from a root, with their allocation sites.
// `type` is a full name; failing that, one without namespaces; failing that, any part of one.
// The row of objects without a path is never cut by the limit. The report refers to the graph.
Report why_report(const HeapGraph& graph, const std::string& type, size_t limit = SIZE_MAX,
                  const Charging& charging = {});

}  // namespace heapbuddy
