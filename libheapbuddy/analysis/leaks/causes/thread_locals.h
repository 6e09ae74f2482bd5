#pragma once

#include "libheapbuddy/analysis/leaks/series/holder_history.h"

namespace heapbuddy {

// A ThreadLocal keeps each value in a slot, which both it and the thread refer to. When either of
// those is dead, a finalizer frees the slot. An old object is not found dead before a major
// collection, so a census sees such slots pile up. This tells whether a node lies in them.
bool lies_in_dead_thread_locals(const IndexedCensus& census, NodeId node);

}  // namespace heapbuddy
