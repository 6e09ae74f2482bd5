#pragma once

#include <string>

#include "libheapbuddy/analysis/run/call_tree.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// "Shop:Checkout ()  Shop.cs:41", or what a node without a frame stands for.
std::string label_of(const Symbols& symbols, const CallTreeNode& node,
                     const CallTreeOptions& options);

// "in 3 places, each under 1%"
std::string describe_merged(uint64_t places, double threshold_percent);

// The field "tree" nests the nodes. Throws an Error for a file without contexts.
Report call_tree_report(const Profile& profile, const CallTreeOptions& options);

}  // namespace heapbuddy
