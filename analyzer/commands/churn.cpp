#include "libheapbuddy/report/run/churn.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "analyzer/cli/reporting.h"
#include "analyzer/terminal/holders_text.h"
#include "libheapbuddy/model/generated_names.h"
#include "libheapbuddy/report/cells.h"

namespace heapbuddy {
namespace {

constexpr size_t kDefaultRows = 12;

void write_row(Page& page, const Value& row) {
  std::string kind = row["kind"].text();
  std::ranges::replace(kind, '_', ' ');
  std::string figures =
      fmt::format("{} ({}), {}: {} collections", format_cell(row["allocated_bytes"], Unit::kBytes),
                  format_cell(row["percent"], Unit::kPercent), kind,
                  format_cell(row["collections"], Unit::kDecimal));
  if (!row["bytes_per_mark"].is_null()) {
    figures += ", " + format_cell(row["bytes_per_mark"], Unit::kBytes) + " a mark";
  }
  page.paragraph(figures);
  const Value::List& frames = row["frames"].list();
  if (frames.empty()) {
    page.paragraph("(no frames of the program's own)", kAllocatedAt);
  } else {
    write_own_frames(page, frames, kAllocatedAt, frames.front()["line"].is_null() ? 2 : 1);
  }
  page.line(fmt::format("  objects       {}, chiefly {}",
                        format_cell(row["allocated_objects"], Unit::kCount),
                        brief_type(row["type"].text())));
  if (!row["call"].is_null()) page.line("  made in       " + format_frame_briefly(row["call"]));
  if (row["advice"].is_null()) return;
  page.paragraph(row["cause"].text(), "  cause         ");
  page.paragraph(row["advice"].text(), "  advice        ");
}

void write_churn(Page& page, const Report& report) {
  page.paragraph(report.heading);
  const Table& table = *report.table;
  for (size_t index = 0; index < table.size; ++index) {
    page.line();
    write_row(page, table.row(index));
  }
  if (table.size == 0 || table.skipped > 0) page.line();
  if (table.size == 0) page.line("(no rows)");
  write_skipped(page, table);
}

int run(const Invocation& invocation) {
  const Selection selection = selection_of(invocation, kDefaultRows);
  const Profile profile = read_profile(invocation, log_path(invocation));
  present(invocation,
          churn_report(profile, selection, charging_of(invocation), invocation.value("per")),
          write_churn);
  return kExitDone;
}

const CommandRegistration kChurn({
    .name = "churn",
    .topic = Topic::kAllocations,
    .summary = "which lines make garbage, of what kind, and what to write instead",
    .operands = "[LOG]",
    .description = "A row for each of the program's own lines and each kind of garbage, such as "
                   "boxing, closures or LINQ, with its share of the bytes and of the collections, "
                   "and the usual fix. If the program repeats a mark, each row also has its bytes "
                   "from one mark to the next.",
    .options = Options{kMatchOption,
                       {"per", "MARK",
                        "the mark that starts a frame or a request; by default the commonest"}} +
               charging_options() + window_options() + table_options(),
    .examples = {"churn out.log", "churn out.log --from loaded --per frame",
                 "churn out.log --mine=Game --json"},
    .run = run,
});

}  // namespace
}  // namespace heapbuddy
