#pragma once

#include "analyzer/outline/outline.h"

namespace heapbuddy {

// What `gcstats` says before it lists collections: the cost, its cause, advice, the sites that
// promote most, and percentiles. The report needs the field "promoting_sites".
Outline pauses_outline(const Report& report);

// The "reason" of a collection's row, which also says if the profiler forced it.
Value reason_of(const Value& collection);

}  // namespace heapbuddy
