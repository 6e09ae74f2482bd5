#include "analyzer/terminal/table_text.h"

#include <algorithm>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/model/generated_names.h"
#include "libheapbuddy/report/cells.h"

namespace heapbuddy {
namespace {

constexpr size_t kGap = 2;
constexpr size_t kComfortableTextWidth = 28;
constexpr size_t kMinTextWidth = 8;
// Without a terminal, one long name should not push every row's figures away.
constexpr size_t kMaxAlignedWidth = 60;

struct Slot {
  const Column* column;
  size_t width;

  bool is_text() const { return column->unit == Unit::kText; }
};

std::string text_of_cell(const Value& row, const Column& column) {
  const Value* value = cell_of(row, column);
  if (value == nullptr) return "";
  const std::string text = format_cell(*value, column.unit);
  return printable(column.key == "type" ? readable_type(text) : text);
}

size_t total_width(const std::vector<Slot>& slots, size_t max_text_width) {
  size_t total = 0;
  for (const Slot& slot : slots) {
    total += (slot.is_text() ? std::min(slot.width, max_text_width) : slot.width) + kGap;
  }
  return total - kGap;
}

std::vector<Slot> lay_out(const Table& table, size_t page_width) {
  std::vector<Slot> slots;
  for (const Column& column : table.columns) {
    if (!column.title.empty() && column.unit != Unit::kFrames) {
      slots.push_back({&column, display_width(column.title)});
    }
  }
  for (size_t index = 0; index < table.size; ++index) {
    const Value row = table.row(index);
    for (Slot& slot : slots) {
      slot.width = std::max(slot.width, display_width(text_of_cell(row, *slot.column)));
    }
  }
  while (total_width(slots, kComfortableTextWidth) > page_width) {
    const auto least_needed = std::max_element(
        slots.begin(), slots.end(),
        [](Slot one, Slot other) { return one.column->drop_order < other.column->drop_order; });
    if (least_needed->column->drop_order == 0) break;
    slots.erase(least_needed);
  }
  size_t text_width = page_width == kUnlimitedWidth ? kMaxAlignedWidth : page_width;
  while (text_width > kMinTextWidth && total_width(slots, text_width) > page_width) --text_width;
  for (Slot& slot : slots) {
    if (slot.is_text()) slot.width = std::min(slot.width, text_width);
  }
  return slots;
}

// A type loses its namespaces before any of its letters.
std::string shortened(const Value& row, const Column& column, size_t width) {
  return ellipsized(column.key == "type" && !row["type"].is_null()
                        ? printable(brief_type(row["type"].text()))
                        : text_of_cell(row, column),
                    width);
}

void write_row(Page& page, const std::vector<Slot>& slots, const Value& row) {
  std::string line;
  std::string whole_names;
  for (const Slot& slot : slots) {
    if (&slot != slots.data()) line.append(kGap, ' ');
    const std::string text = text_of_cell(row, *slot.column);
    const bool is_unlimited = page.width() == kUnlimitedWidth;
    if (!slot.is_text()) {
      line += padded_left(text, slot.width);
    } else if (display_width(text) <= slot.width || (is_unlimited && &slot == &slots.back())) {
      line += padded_right(text, slot.width);
    } else {
      line += padded_right(shortened(row, *slot.column, slot.width), slot.width);
      if (is_unlimited) whole_names += std::string(kGap, ' ') + text;
    }
  }
  page.unfitted_line(line + whole_names);
}

void write_titles(Page& page, const std::vector<Slot>& slots) {
  std::string line;
  for (const auto& slot : slots) {
    const std::string title = ellipsized(slot.column->title, slot.width);
    line += (slot.is_text() ? padded_right : padded_left)(title, slot.width).append(kGap, ' ');
  }
  page.unfitted_line(line);
}

}  // namespace

void write_table(Page& page, const Table& table) {
  const std::vector<Slot> slots = lay_out(table, page.width());
  const bool has_frames = std::any_of(table.columns.begin(), table.columns.end(), [](auto& column) {
    return column.unit == Unit::kFrames && !column.title.empty();
  });
  write_titles(page, slots);
  for (size_t index = 0; index < table.size; ++index) {
    const Value row = table.row(index);
    if (has_frames && index > 0) page.line();
    write_row(page, slots, row);
    if (has_frames && row.find("frames") != nullptr) {
      write_frames(page, backtrace_lines(row), "    ");
    }
  }
  if (table.size == 0) page.line("(no " + table.noun + "s)");
  write_skipped(page, table);
}

void write_frames(Page& page, const FrameLines& frames, std::string_view lead) {
  const size_t width = page.width() - std::min(page.width() / 2, lead.size());
  std::string prefix(lead);
  for (const std::string& line : frames.lines) {
    page.line(prefix + ellipsized(printable(line), width));
    prefix.assign(lead.size(), ' ');
  }
  page.frames().add(frames.frames);
}

void write_skipped(Page& page, const Table& table) {
  if (table.skipped > 0) page.line("(skipped " + count_of(table.skipped, table.noun) + ")");
}

void write_headed_table(Page& page, const Report& report) {
  if (!report.heading.empty()) {
    page.paragraph(report.heading);
    page.line();
  }
  if (report.table) write_table(page, *report.table);
}

}  // namespace heapbuddy
