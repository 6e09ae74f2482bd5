#pragma once

#include <vector>

#include "libheapbuddy/analysis/leaks/series/holder_history.h"

namespace heapbuddy {

// Gives each holder one node, with the same key in all of a run's censuses. Two kinds of paths are
// merged for that:
//
//  - those that differ only inside a collection, such as by a queue's head and its tail;
//  - those between which the objects of a type move, such as a pool and the requests in flight, or
//    a stack and the timer that an async method waits for. They join the largest of their paths.
std::vector<IndexedCensus> with_merged_paths(std::vector<Census> censuses);

}  // namespace heapbuddy
