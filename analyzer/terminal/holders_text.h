#pragma once

#include <string_view>

#include "analyzer/terminal/page.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

constexpr const char* kAllocatedAt = "  allocated at  ";
constexpr const char* kHeldBy = "  held by       ";

// "6,000 Receipt, 375 kB", with the row's type. Where the page is narrow, only that is shortened.
void write_group(Page& page, const std::string& count, const Value& row,
                 const std::string& figures);

// A path from a root, broken before an arrow where the page is too narrow.
void write_path(Page& page, std::string_view path, std::string_view lead = kHeldBy);

// The backtrace of a row that has site_members().
void write_site(Page& page, const Value& row, std::string_view lead, size_t max_frames);

// The heading, then each row with its site and "held_by" beneath it. It suits the reports
// of retained_by_site(), retained_by_object() and dump_diff_report().
void write_table_with_holders(Page& page, const Report& report);

}  // namespace heapbuddy
