#pragma once

#include "libheapbuddy/analysis/run/call_tree.h"
#include "libheapbuddy/analysis/run/graph_points.h"
#include "libheapbuddy/base/output.h"

namespace heapbuddy {

// The whole run, for ms_print and massif-visualizer. Reads the log again for the trees.
void write_massif(const Profile& profile, const GraphOptions& graph_options,
                  const CallTreeOptions& tree_options, Output& output);

}  // namespace heapbuddy
