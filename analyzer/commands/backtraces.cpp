#include "analyzer/cli/classic_words.h"
#include "analyzer/cli/reporting.h"
#include "libheapbuddy/report/run/allocations.h"

namespace heapbuddy {
namespace {

int run_backtraces(const Invocation& invocation) {
  const TableRequest request = read_classic_words(invocation);
  const Profile profile = read_profile(invocation, request.log);
  present(invocation, backtraces_report(profile, request.selection, charging_of(invocation)),
          write_headed_table, request.whole_names);
  return kExitDone;
}

const CommandRegistration kBacktraces({
    .name = "backtraces",
    .topic = Topic::kAllocations,
    .summary = "the same by allocation site, with file and line",
    .operands = kClassicOperands,
    .description = "A row for each type and backtrace, innermost frame first, with the columns of "
                   "'types'. It takes the same classic words.",
    .options =
        Options{{"sort", "KEY", kAllocationSortKeys}, kMatchOption, kGcOption, kNativeOption} +
        charging_options() + window_options() + table_options(),
    .examples = {"backtraces out.log --sort live --limit 5", "backtraces out.log --mine",
                 "out.log backtraces 10 matching Receipt"},
    .run = run_backtraces,
    .max_operands = SIZE_MAX,
});

}  // namespace
}  // namespace heapbuddy
