#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/cli/dump_operands.h"
#include "analyzer/cli/reporting.h"
#include "analyzer/terminal/holders_text.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/settings.h"
#include "libheapbuddy/model/dump_files.h"
#include "libheapbuddy/report/heap/census_reports.h"
#include "libheapbuddy/report/heap/why.h"

namespace heapbuddy {
namespace {

constexpr size_t kTextPaths = 10;
constexpr size_t kTextSites = 3;
constexpr size_t kTextFrames = 3;

void write_sites(Page& page, const Value::LazyList& sites, bool all) {
  const size_t shown = all ? sites.size : std::min(sites.size, kTextSites);
  for (size_t i = 0; i < shown; ++i) {
    const Value site = sites[i];
    const std::string lead =
        sites.size == 1 ? kAllocatedAt
                        : fmt::format("  {:>9} at  ", format_count(site["objects"].count()));
    write_site(page, site, lead, all ? SIZE_MAX : kTextFrames);
  }
  if (shown < sites.size) page.line("  (" + count_of(sites.size - shown, "more site") + ")");
}

void write_groups(Page& page, const Report& report, bool all) {
  page.paragraph(report.heading);
  const Table& table = *report.table;
  for (size_t index = 0; index < table.size; ++index) {
    const Value row = table.row(index);
    std::string figures = format_bytes(row["bytes"].count());
    if (!row["average_age"].is_null()) {
      figures += ", average age " + format_decimal(row["average_age"].number(), 1);
    }
    page.line();
    write_group(page, format_count(row["objects"].count()), row, figures);
    write_sites(page, row["sites"].lazy_list(), all);
    write_path(page, row["path"].text());
  }
  if (table.skipped > 0) page.line();
  write_skipped(page, table);
}

int run_why(const Invocation& invocation) {
  const Question question = question_of(invocation);
  const size_t limit = selection_of(invocation, kTextPaths).limit;
  std::optional<ProgressBar> bar(std::in_place, "Reading");
  const auto heap =
      load_heap_or_censuses(question.path, dump_number(invocation, question.path), bar->callback());
  const Charging charging = charging_of(invocation);
  const HeapGraph* const graph = std::get_if<HeapGraph>(&heap);
  const Report report =
      graph != nullptr ? why_report(*graph, question.type, limit, charging)
                       : census_why_report(std::get<Profile>(heap), question.type, limit, charging);
  bar.reset();
  present(invocation, report,
          [&](Page& page, const Report&) { write_groups(page, report, invocation.has("all")); });
  return kExitDone;
}

const CommandRegistration kWhy({
    .name = "why",
    .topic = Topic::kHolders,
    .summary = "the paths from roots that keep a type's objects alive",
    .operands = "[LOG|DUMP] TYPE",
    .description = "Groups the objects of TYPE by their shortest path from a root, and shows where "
                   "each group was allocated. TYPE is a full name, one without its namespace, or "
                   "any part of one. In a path, [*] is any element and (...)+ a step that repeats. "
                   "With --all, text has every site and frame too. Without a dump it answers from "
                   "the log's latest holder census.",
    .options = Options{{"dump", "N|peak", "read the log's dump N, not its latest"}} +
               charging_options() + table_options(),
    .examples = {"why out.log Receipt", "why out.log.2.heap System.String --mine"},
    .run = run_why,
    .max_operands = 2,
});

}  // namespace
}  // namespace heapbuddy
