#include "analyzer/outline/waste.h"

#include <fmt/format.h>

#include <string>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/generated_names.h"
#include "libheapbuddy/report/heap/object_values.h"

namespace heapbuddy {

Outline waste_outline(const Report& report) {
  Outline outline = {{{report.heading}}};
  for (size_t index = 0; index < report.table->size; ++index) {
    const Value row = report.table->row(index);
    const std::string title =
        fmt::format("{}, {}: {} {}", format_bytes(row["wasted_bytes"].count()), row["title"].text(),
                    format_count(row["objects"].count()), brief_type(row["type"].text()));
    const std::string example =
        fmt::format("#{}{}", row["id"].count(),
                    row["value"].is_null() ? "" : " " + format_object_value(row["value"]));
    outline.push_back(
        {.paragraphs = {title},
         .facts = {code_fact("such as", example), path_fact("held by", row["held_by"].text()),
                   site_fact("allocated at", row), prose_fact("advice", row["advice"].text())}});
  }
  add_skipped(outline, *report.table);
  return outline;
}

}  // namespace heapbuddy
