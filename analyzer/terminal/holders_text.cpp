#include "analyzer/terminal/holders_text.h"

#include <fmt/core.h>

#include "analyzer/terminal/table_text.h"
#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/model/generated_names.h"
#include "libheapbuddy/report/cells.h"

namespace heapbuddy {
namespace {

constexpr size_t kFramesShown = 3;

void write_retained(Page& page, const Value& row) {
  write_group(page, format_cell(row["objects"], Unit::kCount), row,
              fmt::format("{}, retaining {} ({})", format_cell(row["shallow_bytes"], Unit::kBytes),
                          format_cell(row["retained_bytes"], Unit::kBytes),
                          format_cell(row["retained_percent"], Unit::kPercent)) +
                  (row["id"].is_null() ? "" : fmt::format(", #{}", row["id"].count())));
}

void write_change(Page& page, const Value& row) {
  const std::string net_bytes = format_cell(row["bytes_change"], Unit::kByteChange);
  if (row["appeared_objects"].is_null()) {
    return write_group(page, format_cell(row["objects_change"], Unit::kCountChange), row,
                       net_bytes);
  }
  std::string figures = format_cell(row["appeared_bytes"], Unit::kBytes);
  if (row["gone_objects"].integer() != 0) {
    figures +=
        fmt::format("; {} gone, net {}", format_cell(row["gone_objects"], Unit::kCount), net_bytes);
  }
  write_group(page, format_cell(row["appeared_objects"], Unit::kCount) + " new", row, figures);
}

}  // namespace

void write_group(Page& page, const std::string& count, const Value& row,
                 const std::string& figures) {
  constexpr size_t kMinTypeWidth = 12;
  const size_t taken = count.size() + figures.size() + std::string_view(" , ").size();
  const size_t width = std::max(page.width(), taken + kMinTypeWidth) - taken;
  const std::string whole = printable(row["readable_type"].text());
  const std::string type = display_width(whole) <= width
                               ? whole
                               : ellipsized(printable(brief_type(row["type"].text())), width);
  page.unfitted_line(fmt::format("{} {}, {}", count, type, figures));
}

void write_path(Page& page, std::string_view path, std::string_view lead) {
  const std::string text = printable(readable_type(std::string(path)));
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

void write_site(Page& page, const Value& row, std::string_view lead, size_t max_frames) {
  write_frames(page, backtrace_lines(row, max_frames), lead);
}

void write_table_with_holders(Page& page, const Report& report) {
  page.paragraph(report.heading);
  const Table& table = *report.table;
  for (size_t index = 0; index < table.size; ++index) {
    const Value row = table.row(index);
    page.line();
    if (row.find("retained_bytes") != nullptr) {
      write_retained(page, row);
    } else {
      write_change(page, row);
    }
    write_site(page, row, kAllocatedAt, kFramesShown);
    if (!row["held_by"].is_null()) write_path(page, row["held_by"].text());
  }
  if (table.size == 0 || table.skipped > 0) page.line();
  if (table.size == 0) page.line("(no " + table.noun + "s)");
  write_skipped(page, table);
}

}  // namespace heapbuddy
