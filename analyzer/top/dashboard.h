#pragma once

#include <vector>

#include "analyzer/top/screen.h"
#include "libheapbuddy/report/report.h"

// Lays out an activity_report(). Columns have fixed widths, so that they stay put as figures
// change.
namespace heapbuddy {

// The verdict, the program's figures, the notes, and as many rows as fit.
std::vector<ScreenLine> dashboard_lines(const Report& report, ScreenSize size);

struct KeyHint {
  const char* key;
  const char* action;
  bool is_on = false;
};

ScreenLine key_line(const std::vector<KeyHint>& hints);

}  // namespace heapbuddy
