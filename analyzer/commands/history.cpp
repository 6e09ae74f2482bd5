#include "libheapbuddy/report/run/history.h"
#include "analyzer/cli/reporting.h"

namespace heapbuddy {
namespace {

int run_history(const Invocation& invocation) {
  const size_t limit = selection_of(invocation, SIZE_MAX).limit;
  const Profile profile = read_profile(invocation, log_path(invocation));
  present(invocation, history_report(profile, limit));
  return kExitDone;
}

const CommandRegistration kHistory({
    .name = "history",
    .topic = Topic::kOverTime,
    .summary = "collections and heap resizes, in order",
    .operands = "[LOG]",
    .description = "What each collection freed and left live, and each change in the heap's size.",
    .options = Options{kGcOption} + table_options(),
    .examples = {"history out.log", "history out.log --csv -o history.csv"},
    .run = run_history,
});

}  // namespace
}  // namespace heapbuddy
