#include <fmt/format.h>

#include <optional>
#include <string>

#include "analyzer/cli/dump_operands.h"
#include "analyzer/cli/reporting.h"
#include "analyzer/terminal/holders_text.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/model/dump_files.h"
#include "libheapbuddy/report/heap/object_values.h"
#include "libheapbuddy/report/heap/waste.h"

namespace heapbuddy {
namespace {

constexpr size_t kDefaultRows = 8;

void write_waste(Page& page, const Report& report) {
  page.paragraph(report.heading);
  for (size_t index = 0; index < report.table->size; ++index) {
    const Value row = report.table->row(index);
    page.line();
    page.paragraph(fmt::format("{}, {}: {} {}", format_bytes(row["wasted_bytes"].count()),
                               row["title"].text(), format_count(row["objects"].count()),
                               brief_type(row["type"].text())));
    page.line(fmt::format("  such as       #{}{}", row["id"].count(),
                          row["value"].is_null() ? "" : " " + format_object_value(row["value"])));
    write_path(page, row["held_by"].text());
    if (row["own_frames"].list().empty()) {
      write_site(page, row, kAllocatedAt, 1);
    } else {
      write_own_frames(page, row["own_frames"].list(), kAllocatedAt, 2);
    }
    page.paragraph(row["advice"].text(), "  advice        ");
  }
  write_skipped(page, *report.table);
}

int run(const Invocation& invocation) {
  const Selection selection = selection_of(invocation, kDefaultRows);
  const std::string path = log_path(invocation);
  std::optional<ProgressBar> bar(std::in_place, "Reading the dump");
  const HeapGraph graph =
      load_heap(path, dump_number(invocation, path), portion_of(bar->callback(), 0, 0.5));
  const Report report =
      waste_report(graph, selection, charging_of(invocation),
                   invocation.has("csv") ? Examples::kIdOnly : Examples::kWithValue);
  bar.reset();
  present(invocation, report, write_waste);
  return kExitDone;
}

const CommandRegistration kWaste({
    .name = "waste",
    .topic = Topic::kHolders,
    .summary = "what could be freed without changing what the program does",
    .operands = "[LOG|DUMP]",
    .description =
        "Ranks duplicate strings and arrays, spare capacity, empty collections, arrays that are "
        "mostly zero, and boxed values, each with its holder and the line that made it.",
    .options = Options{kDumpOption, kMatchOption} + charging_options() + table_options(),
    .examples = {"waste out.log", "waste out.log --dump peak --mine"},
    .run = run,
});

}  // namespace
}  // namespace heapbuddy
