#pragma once

#include <string>

#include "libheapbuddy/model/profile.h"
#include "libheapbuddy/read/log_reader.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

Report summary_report(const Profile& profile);

// Only what the header holds: the records are not read.
Report header_report(const std::string& path, const LogReader& log);

}  // namespace heapbuddy
