#pragma once

#include <string>

#include "libheapbuddy/model/profile.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {

// A row for each traced allocation, move, pinned survival and death of the kinds in `only`. Rows
// are read from the log as they are asked for, which is quick only in order. Throws an Error if
// the run was not traced.
Report object_events_report(const Profile& profile, const std::string& only = {},
                            const Selection& selection = {});

}  // namespace heapbuddy
