#pragma once

#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/model/heap_graph.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {

// What appeared after one dump and was still there in a later one, and who holds it. Rows have
// "type", "frames", "appeared_objects", "appeared_bytes", "gone_objects", "gone_bytes",
// "objects_change", "bytes_change" and "held_by"; the most appeared bytes come first.
//
// Objects move, so it is their birth that tells which are new. Between two runs, or in a sampled
// one, it does not: the rows are then by type alone, and what appeared or went is null.
//
// The report refers to `after`. Throws an Error if that is the earlier dump of the same run.
Report dump_diff_report(const HeapGraph& before, const HeapGraph& after, const Selection& selection,
                        const Charging& charging = {});

}  // namespace heapbuddy
