#pragma once

#include "analyzer/terminal/page.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// Aligned columns that fit the page: text is shortened and expendable columns go, but a number is
// never cut. Ends by saying how many rows a limit left out.
void write_table(Page& page, const Table& table);

// The backtrace of a row that has backtrace_members(), a frame to a line. `lead` starts the first
// line, and the others are indented to match.
void write_frames(Page& page, const Value& row, std::string_view lead, size_t max = SIZE_MAX);

void write_skipped(Page& page, const Table& table);

// The heading and the table: the text of most reports.
void write_headed_table(Page& page, const Report& report);

}  // namespace heapbuddy
