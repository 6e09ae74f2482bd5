#pragma once

#include "libheapbuddy/analysis/leaks/diagnose.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// The keys of leaks_report(), with the causes as its rows. It refers to none of its arguments.
Report dump_leaks_report(const DumpDiagnosis& result, const Charging& charging, size_t limit);

}  // namespace heapbuddy
