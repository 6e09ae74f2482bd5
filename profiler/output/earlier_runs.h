#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profiler/output/recorded_run.h"

// The logs that earlier runs left for one PATH: PATH.finished-N, PATH.terminated-N and
// PATH.crashed-N, each with its dumps.
namespace heapbuddy {

// Renames the run's log and dumps, and deletes the earlier runs that there is no more room for. The
// caller holds the log's lock, so no other profiler does the same. Returns the log's new name, or
// nothing, with errno set, if it cannot be renamed.
std::optional<std::string> set_aside(const RecordedRun& run);

// The runs that a string of short ones must not displace, two at most. Among those that lasted over
// twice as long as every later run, they are the longest, and the other one that leads by the
// largest factor. `runs` has the oldest first.
std::vector<const RecordedRun*> long_runs(const std::vector<RecordedRun>& runs);

void sort_by_start(std::vector<RecordedRun>& runs);

}  // namespace heapbuddy
