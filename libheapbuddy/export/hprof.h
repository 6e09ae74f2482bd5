#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/base/output.h"
#include "libheapbuddy/base/progress.h"

namespace heapbuddy {

// Writes a heap dump as JAVA PROFILE 1.0.2, and returns the caveats that the format has no place
// for. `path` is a dump, or a log whose latest dump, or the one of that number, is meant. Throws an
// Error, before anything is written, if there is none or it is damaged. The caller commits.
std::vector<std::string> write_hprof(const std::string& path, std::optional<uint64_t> dump,
                                     Output& output, const ProgressCallback& report_progress = {});

}  // namespace heapbuddy
