#pragma once

#include "libheapbuddy/model/heap_graph.h"
#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

// For a dump that is too old to have age bands: spreads the objects of each birth epoch evenly over
// that epoch. False if an epoch is too large a part of the run for that to tell anything.
bool derive_age_bands(const Profile& profile, HeapGraph& graph);

}  // namespace heapbuddy
