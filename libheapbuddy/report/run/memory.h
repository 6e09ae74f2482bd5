#pragma once

#include "libheapbuddy/model/profile.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// A row for each part of RSS, the largest first. Throws an Error for a log without RSS.
Report memory_report(const Profile& profile);

// The same rows as a list, for other reports; null unless the run had native=on.
Value memory_rows(const Profile& profile);

// The "rss_bytes" that those rows add up to, and its "moment" in words. It precedes Mono's
// shutdown, which frees much. Null for a log without RSS.
Value memory_reading(const Profile& profile);

// "open_descriptors", and the "descriptors" of each line that has some open. Both are null if the
// log does not count them.
Value::Object descriptor_members(const Profile& profile);

}  // namespace heapbuddy
