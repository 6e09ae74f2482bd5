#include <utility>

#include "analyzer/cli/dump_operands.h"
#include "analyzer/cli/known_causes_option.h"
#include "analyzer/cli/reporting.h"
#include "analyzer/outline/causes.h"
#include "analyzer/terminal/messages.h"
#include "analyzer/terminal/outline_text.h"
#include "libheapbuddy/analysis/leaks/diagnose.h"
#include "libheapbuddy/report/leaks/dump_leaks.h"
#include "libheapbuddy/report/leaks/leaks.h"

namespace heapbuddy {
namespace {

constexpr size_t kDefaultCauses = 6;

int run_leaks(const Invocation& invocation) {
  const Selection selection = selection_of(invocation, kDefaultCauses);
  const Charging charging = charging_of(invocation);
  DiagnosisOptions options = {charging, selection.match, known_causes_of(invocation)};
  const auto write_text = [&](Page& page, const Report& report) {
    write_outline(
        page, diagnosis_outline(report.fields, {invocation.has("sites"), invocation.has("full")}));
  };
  if (names_dumps(invocation)) {
    const DumpDiagnosis result = [&] {
      ProgressBar bar("Reading the dumps");
      options.report_progress = bar.callback();
      return diagnose_dumps(invocation.operands(), options);
    }();
    present(invocation, dump_leaks_report(result, charging, selection.limit), write_text);
    return kExitDone;
  }
  LiveHistory history;
  const Profile profile =
      read_profile(invocation, log_path(invocation), &history, Windowing::kNote);

  const Diagnosis diagnosis = [&] {
    ProgressBar bar("Reading the dump");
    options.dump = dump_number(invocation, log_path(invocation));
    options.report_progress = bar.callback();
    return diagnose(profile, history, options);
  }();
  // Text has no use for the rows.
  GrowingSites rows = invocation.has("json") || invocation.has("csv")
                          ? growing_sites_of(profile, history, diagnosis, charging)
                          : GrowingSites();
  present(invocation, leaks_report(profile, diagnosis, std::move(rows), charging, selection.limit),
          write_text);
  return kExitDone;
}

const CommandRegistration kLeaks({
    .name = "leaks",
    .topic = Topic::kOverTime,
    .summary = "whether the program leaks, why, and the line to change",
    .operands = "[LOG | DUMP...]",
    .description = "Gives a verdict (leak, none or unknown) and each cause once, your own first: "
                   "the structure that keeps growing, what holds it, the line that made its "
                   "objects, the evidence and advice. Growth that may be a filling cache or a "
                   "pending timeout is listed as unproven. The holders come from the censuses in "
                   "the log, or else from a heap dump. --full adds whole backtraces. Given two or "
                   "more dumps of one process, as from 'attach', it shows which holders grew "
                   "between them.",
    .options = Options{{"sites", nullptr, "list the allocation sites beneath each cause"},
                       kMatchOption,
                       kIgnoreOption,
                       kGcOption,
                       {"dump", "N|peak", "judge the run only up to dump N"}} +
               charging_options() + window_options() + table_options(),
    .examples = {"leaks out.log", "leaks out.log --mine=Game,Engine --sites",
                 "leaks out.log --ignore known-leaks.txt", "leaks first.heap second.heap"},
    .run = run_leaks,
    .max_operands = SIZE_MAX,
});

}  // namespace
}  // namespace heapbuddy
