#include "analyzer/terminal/holders_text.h"

#include "analyzer/terminal/table_text.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/report/cells.h"

namespace heapbuddy {
namespace {

constexpr size_t kMostFrames = 3;

}  // namespace

void write_path(Page& page, std::string_view path, std::string_view lead) {
  const std::string text = printable(path);
  std::string line(lead);
  for (size_t start = 0; start < text.size();) {
    // A step brings its arrow, or its bar within a run, along.
    const size_t end =
        std::min({text.find(" -> ", start + 1), text.find(" | ", start + 1), text.size()});
    const std::string step = text.substr(start, end - start);
    if (start > 0 && display_width(line + step) > page.width()) {
      page.line(line);
      line.assign(lead.size() - 1, ' ');
    }
    line += step;
    start = end;
  }
  page.line(line);
}

void write_site(Page& page, const Value& row, std::string_view lead, size_t most_frames) {
  if (row["recorded"].truth()) {
    write_frames(page, row, lead, most_frames);
  } else {
    page.line(std::string(lead) + "(not recorded)");
  }
}

void write_table_with_holders(Page& page, const Report& report) {
  page.paragraph(report.heading);
  const Table& table = *report.table;
  for (size_t index = 0; index < table.size; ++index) {
    const Value row = table.row(index);
    std::string figures;
    for (const Column& column : table.columns) {
      const Value* value = cell_of(row, column);
      if (column.title.empty() || column.unit == Unit::kText || value->is_null()) continue;
      figures +=
          (figures.empty() ? "" : ", ") + column.title + " " + format_cell(*value, column.unit);
    }
    page.line();
    page.line(row["type"].text());
    page.paragraph(figures, "  ");
    write_site(page, row, kAllocatedAt, kMostFrames);
    if (!row["held_by"].is_null()) write_path(page, row["held_by"].text());
  }
  if (table.size == 0 || table.skipped > 0) page.line();
  if (table.size == 0) page.line("(no " + table.noun + "s)");
  write_skipped(page, table);
}

}  // namespace heapbuddy
