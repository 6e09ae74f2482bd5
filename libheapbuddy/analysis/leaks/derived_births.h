#pragma once

#include "libheapbuddy/analysis/leaks/births.h"
#include "libheapbuddy/analysis/leaks/live_history.h"
#include "libheapbuddy/model/heap_graph.h"

namespace heapbuddy {

// Stand-ins for the age bands that older logs and dumps lack.

// Takes what each context gained between the first `count` checkpoints, and never gave back, as
// born there.
SurvivorTable census_from_levels(const LiveHistory& history, size_t count);

// Spreads the objects of each birth epoch evenly over that epoch. False if an epoch is too large a
// part of the run for that to tell anything.
bool derive_age_bands(const Profile& profile, HeapGraph& graph);

}  // namespace heapbuddy
