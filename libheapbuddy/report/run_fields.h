#pragma once

#include "libheapbuddy/model/profile.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// Where every report of a log starts: its "complete" and "estimated" fields, and the caveats.
Report start_report(const Profile& profile);

// "minor" or "major"; null for a classic file, which does not tell.
Value kind_value(const Profile& profile, const Collection& collection);

// Each is null where the file lacks such figures.
Value if_allocations(const Profile& profile, Value value);
Value if_live(const Profile& profile, Value value);

// The moment for programs: "gc", the latest collection's number, "after_major" and
// "includes_garbage".
Value::Object moment_members(const Profile& profile);

}  // namespace heapbuddy
