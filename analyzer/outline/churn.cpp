#include "analyzer/outline/churn.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "libheapbuddy/model/generated_names.h"
#include "libheapbuddy/report/cells.h"

namespace heapbuddy {
namespace {

std::string title_of(const Value& row) {
  std::string kind = row["kind"].text();
  std::ranges::replace(kind, '_', ' ');
  std::string title =
      fmt::format("{} ({}), {}: {} collections", format_cell(row["allocated_bytes"], Unit::kBytes),
                  format_cell(row["percent"], Unit::kPercent), kind,
                  format_cell(row["collections"], Unit::kDecimal));
  if (!row["bytes_per_mark"].is_null()) {
    title += ", " + format_cell(row["bytes_per_mark"], Unit::kBytes) + " a mark";
  }
  return title;
}

std::vector<Fact> facts_of(const Value& row) {
  const Value::List& frames = row["frames"].list();
  std::vector<Fact> facts = {
      frames.empty()
          ? prose_fact("allocated at", "(no frames of the program's own)")
          : frames_fact("allocated at",
                        own_frame_lines(frames, frames.front()["line"].is_null() ? 2 : 1)),
      code_fact("objects", format_cell(row["allocated_objects"], Unit::kCount) + ", chiefly " +
                               brief_type(row["type"].text()))};
  if (!row["call"].is_null()) {
    facts.push_back(frames_fact("made in", own_frame_lines({row["call"]}, 1)));
  }
  if (!row["advice"].is_null()) {
    facts.push_back(prose_fact("cause", row["cause"].text()));
    facts.push_back(prose_fact("advice", row["advice"].text()));
  }
  return facts;
}

}  // namespace

Outline churn_outline(const Report& report) {
  Outline outline = {{{report.heading}}};
  const Table& table = *report.table;
  for (size_t index = 0; index < table.size; ++index) {
    const Value row = table.row(index);
    outline.push_back({.paragraphs = {title_of(row)}, .facts = facts_of(row)});
  }
  if (table.size == 0) outline.push_back({{"(no rows)"}});
  add_skipped(outline, table);
  return outline;
}

}  // namespace heapbuddy
