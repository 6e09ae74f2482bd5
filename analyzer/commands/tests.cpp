#include "analyzer/outline/tests.h"
#include "analyzer/cli/reporting.h"
#include "libheapbuddy/report/heap/tests.h"

namespace heapbuddy {
namespace {

int run_tests(const Invocation& invocation) {
  const Selection selection = selection_of(invocation);
  LastAllocations last;
  const Profile profile = read_profile(invocation, log_path(invocation), &last);
  present(invocation, tests_report(profile, last, selection, charging_of(invocation).own_code),
          outlined(tests_outline));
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
    .run = run_tests,
});

}  // namespace
}  // namespace heapbuddy
