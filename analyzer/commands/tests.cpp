#include "libheapbuddy/report/heap/tests.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "analyzer/cli/reporting.h"
#include "analyzer/terminal/holders_text.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {
namespace {

// Tests that leak often share a holder, so each holder is shown once, beneath the table.
void write_holders(Page& page, const Table& table) {
  struct Holder {
    Value first_row;
    uint64_t tests = 0;
  };
  std::vector<Holder> holders;
  for (size_t index = 0; index < table.size; ++index) {
    const Value row = table.row(index);
    if (row["held_by"].is_null()) continue;
    const auto known = std::ranges::find_if(holders, [&](const Holder& holder) {
      return holder.first_row["held_by"].text() == row["held_by"].text();
    });
    ++(known != holders.end() ? *known : holders.emplace_back(Holder{row})).tests;
  }
  for (const auto& [row, tests] : holders) {
    page.line();
    page.paragraph(fmt::format(
        "{} left {} {}{}", row["test"].text(), format_count(row["held"]["objects"].count()),
        brief_type(row["held"]["type"].text()),
        tests == 1 ? ""
                   : fmt::format("; the holder is the same for {} more", format_count(tests - 1))));
    write_path(page, row["held_by"].text());
    write_own_frames(page, row["held"]["own_frames"].list(), kAllocatedAt, 2);
  }
}

void write_tests(Page& page, const Report& report) {
  write_headed_table(page, report);
  write_holders(page, *report.table);
}

int run(const Invocation& invocation) {
  const Selection selection = selection_of(invocation);
  LastAllocations last;
  const Profile profile = read_profile(invocation, log_path(invocation), &last);
  present(invocation, tests_report(profile, last, selection, charging_of(invocation).own_code),
          write_tests);
  return kExitDone;
}

const CommandRegistration kTests({
    .name = "tests",
    .topic = Topic::kHolders,
    .summary = "what each test of a suite allocated and left behind",
    .operands = "[LOG]",
    .description =
        "A row for each test in the log of a test runner, which needs no change to the "
        "suite. Retained is what the test allocated that is still held once all tests and "
        "fixtures are done. What static constructors and the framework's caches keep "
        "is Cached instead.",
    .options =
        Options{{"sort", "KEY", kTestSortKeys},
                {"match", "TEXT", "only tests whose name holds TEXT; ^ and $ anchor it"},
                {"mine", nullptr,
                 "count what other assemblies than your ASSEMBLIES keep for themselves as cached",
                 0, "ASSEMBLIES"}} +
        table_options(),
    .examples = {"tests out.log", "tests out.log --sort allocated --limit 10",
                 "tests out.log --mine='Shop*' --csv"},
    .run = run,
});

}  // namespace
}  // namespace heapbuddy
