#pragma once

#include "libheapbuddy/model/heap_graph.h"
#include "libheapbuddy/model/profile.h"
#include "libheapbuddy/report/report.h"

// What stands around the verdict: the command, how the run ended, and the totals.
namespace heapbuddy {

// `pauses` is the run's gcstats_report().
Value overview_of(const Profile& profile, const Report& pauses);
Value overview_of(const HeapGraph& graph);

}  // namespace heapbuddy
