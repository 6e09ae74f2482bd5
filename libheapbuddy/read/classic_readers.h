#pragma once

#include <memory>

#include "libheapbuddy/read/classic_fields.h"
#include "libheapbuddy/read/log_reader.h"

// Each takes an input at the start of its file, and throws an Error as open_log does.
namespace heapbuddy::classic {

std::unique_ptr<LogReader> open_log(Input input, const FileHeader& header);

// What the classic analyzer left in the place of a log that it had read.
std::unique_ptr<LogReader> open_summary(Input input, const FileHeader& header);

// A PATH.types file has no header, and is known by the shape of its first block.
bool is_type_table(Input& input);
std::unique_ptr<LogReader> open_type_table(Input input);

}  // namespace heapbuddy::classic
