#pragma once

#include <vector>

#include "libheapbuddy/analysis/run/pause_diagnosis.h"
#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/report/value.h"

namespace heapbuddy {

// The "diagnosis" of `gcstats`. Its "cost", "cause" and "advice" are sentences.
Value diagnosis_value(const PauseDiagnosis& diagnosis);
// The same keys for a file of the log profiler, whose pauses are not the program's own.
Value withheld_diagnosis();

// The first few of PromotionTally::sites, down to a hundredth of the largest.
Value::List promoting_sites(const Symbols& symbols, const std::vector<Site>& sites,
                            const Charging& charging);

}  // namespace heapbuddy
