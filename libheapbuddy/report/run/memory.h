#pragma once

#include "libheapbuddy/model/profile.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// A row for each part of RSS, the largest first. Throws an Error for a log without RSS.
Report memory_report(const Profile& profile);

// The same rows as a list, for other reports; null unless the run had native=on.
Value memory_rows(const Profile& profile);

}  // namespace heapbuddy
