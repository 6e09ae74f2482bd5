#pragma once

#include <vector>

#include "libheapbuddy/base/output.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// RFC 4180, with the JSON keys as titles. A report without a table gives one row of its fields.
// Text that a spreadsheet would run as a formula gets a leading apostrophe.
void write_csv(const Report& report, Output& output);

void write_csv_titles(const std::vector<Column>& columns, Output& output);
void write_csv_row(const std::vector<Column>& columns, const Value& row, Output& output);

}  // namespace heapbuddy
