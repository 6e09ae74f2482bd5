#pragma once

#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/base/output.h"

namespace heapbuddy {

// A gzipped profile.proto with the four sample types of a Go heap profile. Each site's type is
// both its leaf frame and its "type" label.
void write_pprof(const Profile& profile, const Charging& charging, Output& output);

}  // namespace heapbuddy
