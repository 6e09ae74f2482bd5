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
// Without a terminal names stay whole, but one long name should not push every row's figures away.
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

template <class TextOf>
void write_line(Page& page, const std::vector<Slot>& slots, TextOf text_of_column) {
  std::string line;
  for (const Slot& slot : slots) {
    if (&slot != slots.data()) line.append(kGap, ' ');
    const std::string text = text_of_column(*slot.column);
    if (!slot.is_text()) {
      line += padded_left(text, slot.width);
    } else {
      const bool stays_whole = page.width() == kUnlimitedWidth;
      line += padded_right(stays_whole ? text : ellipsized(text, slot.width), slot.width);
    }
  }
  page.unfitted_line(line);
}

}  // namespace

void write_table(Page& page, const Table& table) {
  const std::vector<Slot> slots = lay_out(table, page.width());
  const bool has_frames = std::any_of(table.columns.begin(), table.columns.end(), [](auto& column) {
    return column.unit == Unit::kFrames && !column.title.empty();
  });
  write_line(page, slots, [](const Column& column) { return column.title; });
  for (size_t index = 0; index < table.size; ++index) {
    const Value row = table.row(index);
    if (has_frames && index > 0) page.line();
    write_line(page, slots, [&](const Column& column) { return text_of_cell(row, column); });
    if (has_frames && row.find("frames") != nullptr) write_frames(page, row, "    ");
  }
  if (table.size == 0) page.line("(no " + table.noun + "s)");
  write_skipped(page, table);
}

void write_frames(Page& page, const Value& row, std::string_view lead, size_t max) {
  std::string prefix(lead);
  const auto write = [&](const std::string& text) {
    page.line(prefix +
              ellipsized(printable(text), page.width() - std::min(page.width() / 2, lead.size())));
    prefix.assign(lead.size(), ' ');
  };
  const auto is_set = [&](const char* key) { return !row[key].is_null() && row[key].truth(); };
  const Value::List& frames = row["frames"].list();
  const size_t shown = std::min(max, frames.size());
  for (size_t i = 0; i < shown; ++i) write(format_frame(frames[i]));
  if (shown < frames.size()) write("(" + count_of(frames.size() - shown, "more frame") + ")");
  if (is_set("overflow")) {
    write("(overflow: outer frames dropped past the max-contexts limit)");
  } else if (is_set("truncated")) {
    write("(outer frames past the depth limit)");
  } else if (frames.empty()) {
    write("(no frames: the runtime or the framework)");
  }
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
