#pragma once

#include "analyzer/terminal/page.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// Aligned columns that fit the page: text is shortened and expendable columns go, but a number is
// never cut. Where the page has no limit, a shortened name is repeated whole at the end of its row.
// Ends by saying how many rows a limit left out.
void write_table(Page& page, const Table& table);

// `lead` starts the first line, and the others are indented to match.
void write_frames(Page& page, const FrameLines& frames, std::string_view lead);

void write_skipped(Page& page, const Table& table);

// The heading and the table: the text of most reports.
void write_headed_table(Page& page, const Report& report);

}  // namespace heapbuddy
