#pragma once

#include <cstddef>
#include <string>

#include "libheapbuddy/model/profile.h"
#include "libheapbuddy/report/report.h"

// The holders of amounts_by_holder(), from a log's censuses.
namespace heapbuddy {

// {holder, objects, bytes} for the largest in the latest census. Empty if there is none.
Value::List largest_holders(const Profile& profile, size_t limit);

// A row for each census, whose "live_bytes" has a member for each name in the field "holders":
// those that match and reach the most. Throws an Error if the log has no census.
Report holder_graph_report(const Profile& profile, size_t limit, const std::string& match);

}  // namespace heapbuddy
