#pragma once

#include <string>

#include "libheapbuddy/model/profile.h"
#include "libheapbuddy/read/log_reader.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

Report summary_report(const Profile& profile);

// "collection 7, with up to 1.2 MB of garbage", from the fields of a summary_report().
std::string describe_peak(const Value& summary);

// Only what the header holds: the records are not read.
Report header_report(const std::string& path, const LogReader& log);

}  // namespace heapbuddy
