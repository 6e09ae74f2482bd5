#pragma once

#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/base/output.h"

namespace heapbuddy {

// "Outer;Inner;Type weight" for each site, as flamegraph.pl and speedscope read it.
void write_folded(const Profile& profile, const Charging& charging, uint64_t Counters::*weight,
                  Output& output);

}  // namespace heapbuddy
