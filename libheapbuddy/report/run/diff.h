#pragma once

#include "libheapbuddy/analysis/run/differences.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {

// What changed between two moments of one run, or between two runs; the largest change, up or
// down, comes first. Rows are matched by name, and between runs without regard to lines, so that
// the two may be different builds. `selection.sort` is "live", "allocated" or empty.
Report diff_report(const Profile& before, const Profile& after, Grouping grouping,
                   const Selection& selection = {}, const Charging& charging = {});

}  // namespace heapbuddy
