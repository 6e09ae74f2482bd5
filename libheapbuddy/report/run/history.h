#pragma once

#include "libheapbuddy/model/profile.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// Collections and heap resizes in the order of time, then the end of the run.
Report history_report(const Profile& profile, size_t limit);

}  // namespace heapbuddy
