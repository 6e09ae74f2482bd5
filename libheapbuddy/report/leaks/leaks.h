#pragma once

#include "libheapbuddy/analysis/leaks/causes/diagnosis.h"
#include "libheapbuddy/analysis/leaks/growing_sites.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// The diagnosis, and as its rows the growing sites. `limit` applies to each list.
Report leaks_report(const Profile& profile, const Diagnosis& diagnosis, GrowingSites rows,
                    const Charging& charging, size_t limit = SIZE_MAX);

}  // namespace heapbuddy
