#include <utility>

#include "analyzer/cli/dump_operands.h"
#include "analyzer/cli/reporting.h"
#include "analyzer/terminal/causes_text.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/analysis/leaks/diagnose.h"
#include "libheapbuddy/report/leaks/dump_leaks.h"
#include "libheapbuddy/report/leaks/leaks.h"

namespace heapbuddy {
namespace {

constexpr size_t kDefaultCauses = 6;

int run(const Invocation& invocation) {
  const Selection selection = selection_of(invocation, kDefaultCauses);
  const Charging charging = charging_of(invocation);
  const auto write_text = [&](Page& page, const Report& report) {
    write_diagnosis(page, report.fields, {invocation.has("sites"), invocation.has("full")});
  };
  if (names_dumps(invocation)) {
    const DumpDiagnosis result = diagnose_dumps(
        invocation.operands(), {.charging = charging,
                                .match = selection.match,
                                .report_progress = ProgressBar("Reading the dumps").callback()});
    present(invocation, dump_leaks_report(result, charging, selection.limit), write_text);
    return kExitDone;
  }
  LiveHistory history;
  const Profile profile =
      read_profile(invocation, log_path(invocation), &history, Windowing::kNote);

  // Text has no use for the rows.
  const bool has_rows = invocation.has("json") || invocation.has("csv");
  GrowingSites rows =
      has_rows ? find_growing_sites(profile, history, charging, selection.match) : GrowingSites();
  const auto add_row_holders = [&](const HeapGraph& graph, bool shows_causes) {
    if (shows_causes && (!rows.suspects.empty() || invocation.has("dump"))) {
      add_holders(graph, rows);
    }
  };
  const Diagnosis diagnosis = [&] {
    ProgressBar bar("Reading the dump");
    return diagnose(profile, history,
                    {.charging = charging,
                     .match = selection.match,
                     .dump = dump_number(invocation, log_path(invocation)),
                     .on_dump = add_row_holders,
                     .report_progress = bar.callback()});
  }();
  present(invocation, leaks_report(profile, diagnosis, std::move(rows), charging, selection.limit),
          write_text);
  return kExitDone;
}

const CommandRegistration kLeaks({
    .name = "leaks",
    .topic = Topic::kOverTime,
    .summary = "whether the program leaks, why, and the line to change",
    .operands = "[LOG | DUMP...]",
    .description = "Gives a verdict (leak, none or unknown) and each cause once, strongest first: "
                   "the structure that keeps growing, what holds it, the line that made its "
                   "objects, and advice. A warm-up, a bounded cache and a batch program's working "
                   "set are no leaks. The holders come from a heap dump, which 'heap-buddy run' "
                   "takes at exit. --full adds whole backtraces. Given two or more dumps of one "
                   "process, as from 'attach', it shows which holders grew between them.",
    .options = Options{{"sites", nullptr, "list the allocation sites beneath each cause"},
                       kMatchOption,
                       kGcOption,
                       {"dump", "N|peak", "examine dump N, and no other"}} +
               charging_options() + window_options() + table_options(),
    .examples = {"leaks out.log", "leaks out.log --mine=Game,Engine --sites",
                 "leaks first.heap second.heap"},
    .run = run,
    .max_operands = SIZE_MAX,
});

}  // namespace
}  // namespace heapbuddy
