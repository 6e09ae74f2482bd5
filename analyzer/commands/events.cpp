#include <fmt/core.h>
#include <fmt/format.h>

#include <string>

#include "analyzer/cli/reporting.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/report/cells.h"
#include "libheapbuddy/report/run/events.h"
#include "libheapbuddy/report/run/object_events.h"

namespace heapbuddy {
namespace {

constexpr size_t kTimeWidth = 11;

void write_events(Page& page, const Report& report) {
  const Table& table = *report.table;
  page.line(padded_left("Time, ms", kTimeWidth) + "  Event");
  for (size_t index = 0; index < table.size; ++index) {
    const Value row = table.row(index);
    const std::string time = padded_left(format_decimal(row["time_ms"].number(), 2), kTimeWidth);
    page.paragraph(row["text"].text(), time + (row["event"].text() == "phases" ? "    " : "  "));
  }
  write_skipped(page, table);

  const Value fields(report.fields);
  page.line();
  page.paragraph(fmt::format("{}; sampled time in the profiler's hook: {} (Mono does not time its "
                             "allocator)",
                             format_count(fields["allocations"].count()),
                             format_cell(fields["allocation_hook_ms"], Unit::kMilliseconds)),
                 "Allocations: ");
  page.paragraph(fmt::format("{}; time paused: {}", format_count(fields["collections"].count()),
                             format_cell(fields["collection_ms"], Unit::kMilliseconds)),
                 "Collections: ");
}

int run_events(const Invocation& invocation) {
  const Selection selection = selection_of(invocation, SIZE_MAX);
  if (invocation.has("match") && !invocation.has("objects")) {
    throw Error("--match chooses objects, so it needs --objects");
  }
  std::string only;
  for (const std::string& kinds : invocation.values("only")) only += kinds + ",";
  const Profile profile = read_profile(invocation, log_path(invocation));
  if (invocation.has("objects")) {
    present(invocation, object_events_report(profile, only, selection));
  } else {
    present(invocation, events_report(profile, only, selection.limit), write_events);
  }
  return kExitDone;
}

const CommandRegistration kEvents({
    .name = "events",
    .topic = Topic::kOverTime,
    .summary = "what happened, in order",
    .operands = "[LOG]",
    .description = "The run in order, with repeats condensed, and then the count of allocations "
                   "and collections and the time in each. The kinds are start, allocation, "
                   "collection, phases, resize, dump, notice and exit; with --objects they are "
                   "alloc, move, pin and free.",
    .options = Options{{"only", "KINDS", "only these kinds, with commas between them"},
                       {"objects", nullptr, "each object's events, from a run with trace="},
                       kMatchOption} +
               table_options(),
    .examples = {"events out.log --only collection,resize",
                 "events out.log --objects --match Receipt"},
    .run = run_events,
});

}  // namespace
}  // namespace heapbuddy
