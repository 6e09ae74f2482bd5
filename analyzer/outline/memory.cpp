#include "analyzer/outline/memory.h"

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/report/cells.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxDescriptorLines = 5;

// For people the remainder and the sum are rows too.
Table parts_table(const Table& parts, const Value& fields) {
  Value::List rows;
  for (size_t index = 0; index < parts.size; ++index) rows.push_back(parts.row(index));
  const auto add = [&](const char* part, const std::string& prefix, const char* bytes) {
    rows.emplace_back(Value::Object{
        {"part", part},
        {"bytes", fields[bytes]},
        {"percent", 100 * share_of(fields[bytes].count(), fields["rss_bytes"].count())},
        {"growth_bytes", fields[prefix + "growth_bytes"]},
        {"bytes_at_peak", fields[std::string("highest_reading_") + bytes]},
        {"is_sum", prefix.empty()}});
  };
  add("(unexplained)", "unexplained_", "unexplained_bytes");
  add("RSS", "", "rss_bytes");
  return make_table(parts.columns, "part", std::move(rows), SIZE_MAX, std::identity());
}

Block descriptors_block(const Value::List& lines) {
  Block block;
  Value::List rows;
  for (const Value& line : lines) {
    const Value& frame = line["frame"];
    if (rows.size() < kMaxDescriptorLines) block.frames.push_back(frame);
    Value::Object row = line.object();
    row.push_back({"line", frame.is_null() ? "(no managed code)" : format_frame_briefly(frame)});
    rows.emplace_back(std::move(row));
  }
  block.table = make_table({{"line", "Files and sockets opened at", Unit::kText},
                            {"open", "Still open", Unit::kCount},
                            {"opened", "Opened", Unit::kCount, 1},
                            {"closed_by_finalizers", "Finalized", Unit::kCount, 2}},
                           "line", std::move(rows), kMaxDescriptorLines, std::identity());
  return block;
}

}  // namespace

Outline memory_outline(const Report& report) {
  const Value fields(report.fields);
  Outline outline = {{{report.heading}}, {.table = parts_table(*report.table, fields)}};
  if (const Value& lines = fields["descriptors"]; !lines.is_null() && !lines.list().empty()) {
    outline.push_back(descriptors_block(lines.list()));
  }
  return outline;
}

}  // namespace heapbuddy
