#include "analyzer/cli/classic_words.h"
#include "analyzer/cli/reporting.h"
#include "libheapbuddy/report/run/allocations.h"

namespace heapbuddy {
namespace {

int run_types(const Invocation& invocation) {
  const TableRequest request = read_classic_words(invocation);
  const Profile profile = read_profile(invocation, request.log);
  present(invocation, types_report(profile, request.selection), write_headed_table,
          request.whole_names);
  return kExitDone;
}

const CommandRegistration kTypes({
    .name = "types",
    .topic = Topic::kAllocations,
    .summary = "objects and bytes by type, allocated and live",
    .operands = kClassicOperands,
    .description = "A row for each type: objects (#) and bytes allocated, their average size and "
                   "age in collections survived, what is still live, and from how many backtraces. "
                   "The classic words work too: a number or 'all', a sort key, 'matching TEXT' and "
                   "'full'.",
    .options = Options{{"sort", "KEY", "total, count, average, age, live, live-count, bt or name"},
                       {"match", "TEXT", "only types whose name holds TEXT"},
                       kGcOption,
                       kNativeOption} +
               window_options() + table_options(),
    .examples = {"types out.log", "types out.log --sort live --gc peak",
                 "out.log types 50 sorted by average age matching System.Xml"},
    .run = run_types,
    .max_operands = SIZE_MAX,
});

}  // namespace
}  // namespace heapbuddy
