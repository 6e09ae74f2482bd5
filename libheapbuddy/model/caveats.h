#pragma once

#include <set>
#include <string>
#include <vector>

#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

// With these, a file of Mono's log profiler has all that it can tell of memory.
constexpr const char* kFullMlpdOptions = "--profile=log:alloc,heapshot";

const char* name_of(LogState state);

// What a reader must know before trusting any figure of this run: that it crashed, or is sampled.
std::vector<std::string> caveats_of(const Profile& profile);
std::string describe_sampling(Sampling sampling);  // "one sample per 512 kB allocated"
std::string sampling_caveat(Sampling sampling);

// The caveat about missing line numbers concerns a reader only if it names one of the assemblies
// whose frames were shown `without_lines`. All others always do.
bool is_relevant_caveat(const std::string& caveat, const std::set<std::string>& without_lines);

// "collection 7 (minor, so old garbage counts)"
std::string describe_collection(const Profile& profile, const Collection& collection);

// When the counters were read, and so what "live" means: "after collection 7 (major)".
std::string describe_moment(const Profile& profile);

// Throws an Error, naming `what`, for a file that has no counters by type and backtrace.
void require_contexts(const Profile& profile, const std::string& what);

// The same for what a file of the log profiler may lack. The Error names the option that records
// it.
void require_collections(const Profile& profile, const std::string& what);
void require_allocations(const Profile& profile, const std::string& what);
void require_live(const Profile& profile, const std::string& what);
// Both of the last two, and the moves that join them.
void require_live_by_backtrace(const Profile& profile, const std::string& what);

}  // namespace heapbuddy
