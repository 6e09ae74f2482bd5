#include <fmt/core.h>

#include "analyzer/cli/reporting.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/analysis/differences.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

Grouping parse_grouping(std::string_view what, std::string_view text) {
  const std::string word = ascii_lower(text);
  if (word == "type" || word == "types") return Grouping::kByType;
  if (word == "backtrace" || word == "backtraces") return Grouping::kByBacktrace;
  throw Error(fmt::format("{}: '{}' is not type or backtrace", what, text));
}

void write_log_diff(Page& page, const Report& report) {
  const Value fields(report.fields);
  for (const auto& [key, lead] : {std::pair("before", "From: "), {"after", "To:   "}}) {
    const Value& side = fields[key];
    page.paragraph(fmt::format("{} {}: {} live, {} allocated", side["file"].text(),
                               side["moment"].text(), format_bytes(side["live_bytes"].count()),
                               format_bytes(side["allocated_bytes"].count())),
                   lead);
  }
  page.line();
  write_table(page, *report.table);
}

void diff_logs(const Invocation& invocation) {
  const bool has_two = invocation.operands().size() == 2;
  const std::optional<Moment> from = invocation.parsed("from", parse_moment);
  const std::optional<Moment> to = invocation.parsed("to", parse_moment);
  const Grouping grouping = invocation.parsed("by", parse_grouping).value_or(Grouping::kByType);
  const Selection selection = selection_of(invocation);
  const auto read = [](const std::string& path, Moment moment) {
    return load_profile(path, moment, nullptr, ProgressBar("Reading").callback());
  };
  const std::string first = log_path(invocation);
  const Profile after = read(has_two ? invocation.operands()[1] : first, to.value_or(Moment{}));
  if (!has_two && after.collections.empty()) {
    throw Error(first + ": the log holds no collection to start from; name a second log");
  }
  const Profile before =
      read(first, from.value_or(has_two ? Moment{} : Moment{Moment::Kind::kNumber, 0}));
  present(invocation, diff_report(before, after, grouping, selection, charging_of(invocation)),
          write_log_diff);
}

int run(const Invocation& invocation) {
  diff_logs(invocation);
  return kExitDone;
}

const CommandRegistration kDiff({
    .name = "diff",
    .topic = Topic::kOverTime,
    .summary = "what changed between two moments or two runs",
    .operands = "[A [B]]",
    .description = "Compares two collections of one log, by default the first with the end, or "
                   "two logs at their ends. Types and methods are matched by name, so the logs "
                   "may be of different builds.",
    .options = Options{{"from", "N|peak|last", "the collection of A to start from"},
                       {"to", "N|peak|last", "the collection, of B or else of A, to end at"},
                       {"by", "type|backtrace", "what a row is (default type)"},
                       {"sort", "KEY", "live or allocated"},
                       kMatchOption} +
               charging_options() + table_options(),
    .examples = {"diff out.log --from 10 --to last --by backtrace", "diff old.log new.log"},
    .run = run,
    .most_operands = 2,
});

}  // namespace
}  // namespace heapbuddy
