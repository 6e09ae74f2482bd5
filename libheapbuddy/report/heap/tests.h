#pragma once

#include "libheapbuddy/analysis/heap/test_usage.h"
#include "libheapbuddy/report/report.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {

constexpr const char* kTestSortKeys = "retained, allocated or name";

// `last` has watched the reading of `profile`. Throws an Error for an unknown sort key.
Report tests_report(const Profile& profile, const LastAllocations& last, const Selection& selection,
                    const OwnCode& own_code);

}  // namespace heapbuddy
