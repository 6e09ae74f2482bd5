#pragma once

#include "libheapbuddy/format/records.h"
#include "libheapbuddy/format/settings.h"
#include "profiler/support/clock.h"

namespace heapbuddy {

Process describe_process(const Settings& settings, const RunClock& clock, const char* collector);

}  // namespace heapbuddy
