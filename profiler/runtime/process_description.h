#pragma once

#include "libheapbuddy/log/records.h"
#include "libheapbuddy/recording/settings.h"
#include "profiler/support/clock.h"

namespace heapbuddy {

Process describe_process(const Settings& settings, const RunClock& clock, const char* collector);

}  // namespace heapbuddy
