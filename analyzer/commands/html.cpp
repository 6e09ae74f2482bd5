#include <fmt/core.h>
#include <fmt/format.h>

#include <string>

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

std::string page_of(const Profile& profile, const LiveHistory& history, const Charging& charging) {
  ProgressBar bar("Analyzing");
  const PageAnalysis analysis = analyze_for_page(profile, history, charging, bar.callback());
  // The usual limits are enough unless names are very long.
  for (PageLimits limits; limits.site_bytes > 0; limits = limits.halved()) {
    std::string page = html_document(page_data_of(profile, analysis, limits, bar.callback()));
    if (page.size() < kMaxPageBytes) return page;
  }
  throw Error(profile.path + ": its names are too long for a report of 10 MB");
}

int run(const Invocation& invocation) {
  const std::string path = invocation.value("output").value_or("-");
  Output output = open_output(invocation);
  if (output.is_terminal()) throw Error("html: say where the page goes, as in -o report.html");

  LiveHistory history;
  const Profile profile = read_profile(invocation, log_path(invocation), &history);
  require_contexts(profile, "html");
  const std::string page = page_of(profile, history, charging_of(invocation));
  output.write(page);
  output.commit();
  if (path != "-") warn(fmt::format("wrote {} ({})", path, format_bytes(page.size())));
  return kExitDone;
}

const CommandRegistration kHtml({
    .name = "html",
    .topic = Topic::kShare,
    .summary = "an interactive report in one file",
    .operands = "[LOG]",
    .description =
        "Writes a page that opens offline: the verdict with its causes, a timeline, flame "
        "graphs, tables of types and backtraces, GC statistics and, if the run has a heap dump, "
        "the dominator tree and waste. It stays under 10 MB, and says what it left out for that. "
        "It holds "
        "names and figures, but no contents of objects.",
    .options = Options{kOutputOption, kMineOption},
    .examples = {"html out.log -o report.html"},
    .run = run,
});

}  // namespace
}  // namespace heapbuddy
