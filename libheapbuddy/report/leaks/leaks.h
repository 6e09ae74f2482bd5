#pragma once

#include "libheapbuddy/analysis/leaks/suspects.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// The rows are in the order of the suspects.
Report leaks_report(const Profile& profile, Leaks leaks, size_t limit = SIZE_MAX);

}  // namespace heapbuddy
