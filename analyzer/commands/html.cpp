#include <fmt/core.h>
#include <fmt/format.h>

#include <functional>
#include <string>

#include "analyzer/cli/dump_operands.h"
#include "analyzer/cli/reporting.h"
#include "analyzer/html/document.h"
#include "analyzer/html/page_data.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxPageBytes = 10'000'000;
constexpr Option kMineOption = {
    "mine", nullptr, "count only ASSEMBLIES as your code, and charge causes and waste to it", 0,
    "ASSEMBLIES"};

std::string page_that_fits(const std::string& path,
                           const std::function<Value(const PageLimits&)>& data_within) {
  // The usual limits are enough unless names are very long.
  for (PageLimits limits; limits.site_bytes > 0; limits = limits.halved()) {
    std::string page = html_document(data_within(limits));
    if (page.size() < kMaxPageBytes) return page;
  }
  throw Error(path + ": its names are too long for a report of 10 MB");
}

std::string page_of_log(const Invocation& invocation) {
  LiveHistory history;
  const Profile profile = read_profile(invocation, log_path(invocation), &history);
  (profile.format.has_live() ? require_live : require_allocations)(profile, "html");
  ProgressBar bar("Analyzing");
  const PageAnalysis analysis =
      analyze_for_page(profile, history, charging_of(invocation), bar.callback());
  return page_that_fits(profile.path, [&](const PageLimits& limits) {
    return page_data_of(profile, analysis, limits, bar.callback());
  });
}

std::string page_of_dumps(const Invocation& invocation) {
  const Charging charging = charging_of(invocation);
  ProgressBar bar("Analyzing");
  const DumpDiagnosis dumps = diagnose_dumps(
      invocation.operands(), {.charging = charging, .report_progress = bar.callback()});
  const PageAnalysis analysis = analyze_for_page(dumps.latest, charging, bar.callback());
  return page_that_fits(dumps.latest.path, [&](const PageLimits& limits) {
    return page_data_of(dumps, analysis, limits);
  });
}

int run_html(const Invocation& invocation) {
  const std::string path = invocation.value("output").value_or("-");
  Output output = open_output(invocation);
  if (output.is_terminal()) throw Error("html: say where the page goes, as in -o report.html");

  const std::string page =
      names_dumps(invocation) ? page_of_dumps(invocation) : page_of_log(invocation);
  output.write(page);
  output.commit();
  if (path != "-") warn(fmt::format("wrote {} ({})", path, format_bytes(page.size())));
  return kExitDone;
}

const CommandRegistration kHtml({
    .name = "html",
    .topic = Topic::kShare,
    .summary = "an interactive report in one file",
    .operands = "[LOG | DUMP...]",
    .description =
        "Writes a page that opens offline: the verdict with its causes, a timeline, flame "
        "graphs, tables of types and backtraces, garbage, GC statistics, tests, holders and, if "
        "the run has a heap dump, "
        "waste. It stays under 10 MB, and says what it left out for that. "
        "It holds "
        "names and figures, but no contents of objects. Of dumps alone, it has the verdict, the "
        "dominator tree and waste.",
    .options = Options{kOutputOption, kMineOption},
    .examples = {"html out.log -o report.html", "html first.heap second.heap -o report.html"},
    .run = run_html,
    .max_operands = SIZE_MAX,
});

}  // namespace
}  // namespace heapbuddy
