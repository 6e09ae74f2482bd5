#include "analyzer/outline/churn.h"
#include "analyzer/cli/reporting.h"
#include "libheapbuddy/report/run/churn.h"

namespace heapbuddy {
namespace {

constexpr size_t kDefaultRows = 12;

int run_churn(const Invocation& invocation) {
  const Selection selection = selection_of(invocation, kDefaultRows);
  const Profile profile = read_profile(invocation, log_path(invocation));
  present(invocation,
          churn_report(profile, selection, charging_of(invocation), invocation.value("per")),
          outlined(churn_outline));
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
    .run = run_churn,
});

}  // namespace
}  // namespace heapbuddy
