#pragma once

#include <memory>

#include "libheapbuddy/read/input.h"
#include "libheapbuddy/read/log_reader.h"

namespace heapbuddy {

// A writer that goes on after its file was emptied leaves a hole.
constexpr const char* kTruncationHint =
    "as when logrotate's copytruncate empties a log that is being written; only the copy can be "
    "read";

// For versions 7 and 8.
std::unique_ptr<LogReader> open_tagged_log(Input input);

}  // namespace heapbuddy
