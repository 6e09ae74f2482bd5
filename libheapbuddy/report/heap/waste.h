#pragma once

#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/model/heap_graph.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {

// Whether rows show a duplicated value. Values are the users' data, so the page has none.
enum class Examples { kIdOnly, kWithValue };

// The rows are made at once, and hold no reference to the graph.
Report waste_report(const HeapGraph& graph, const Selection& selection, const Charging& charging,
                    Examples examples);

}  // namespace heapbuddy
