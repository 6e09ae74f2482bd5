#pragma once

#include <string>

#include "libheapbuddy/base/output.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// On one line. Bytes that are not UTF-8 become U+FFFD, and control characters are escaped.
std::string to_json(const Value& value);

// One object: the fields, "notes", and for a table "skipped" and "rows", a row to a line.
void write_json(const Report& report, Output& output);

}  // namespace heapbuddy
