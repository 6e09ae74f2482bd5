#pragma once

#include "libheapbuddy/analysis/leaks/causes/cause.h"
#include "libheapbuddy/analysis/leaks/causes/holder_search.h"

namespace heapbuddy {

// Makes a structure's growth unproven if its censuses show something that would bound it: an array
// of fixed length, a fixed number of owners, thread-local values that wait for a finalizer, members
// that came at once or stay no longer than before, or the slowing of a filling cache. `member` is
// the node of the type that the cause names.
void weigh_bounds(const HolderHistory& history, const Structure& structure, NodeId member,
                  Cause& cause);

}  // namespace heapbuddy
