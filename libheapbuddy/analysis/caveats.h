#pragma once

#include <string>
#include <vector>

#include "libheapbuddy/model/profile.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

const char* name_of(LogState state);

// What a reader must know before trusting any figure of this run: that it crashed, or is sampled.
std::vector<std::string> caveats_of(const Profile& profile);
std::string sampling_caveat(uint64_t sample_bytes);

// Where every report of a log starts: its "complete" and "estimated" fields, and the caveats.
Report start_report(const Profile& profile);

// "collection 7 (minor, so old garbage counts)"
std::string describe_collection(const Profile& profile, const Collection& collection);

// When the counters were read, and so what "live" means: "after collection 7 (major)".
std::string describe_moment(const Profile& profile);

// "minor" or "major"; null for a classic file, which does not tell.
Value kind_value(const Profile& profile, const Collection& collection);

// The moment for programs: "gc", the latest collection's number, "after_major" and
// "includes_garbage".
Value::Object moment_members(const Profile& profile);

// Throws an Error, naming `what`, for a file that has no counters by type and backtrace.
void require_contexts(const Profile& profile, const std::string& what);

}  // namespace heapbuddy
