#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/cli/reporting.h"
#include "analyzer/terminal/holders_text.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/analysis/run/differences.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/dump_files.h"
#include "libheapbuddy/model/moments.h"
#include "libheapbuddy/report/cells.h"
#include "libheapbuddy/report/heap/dump_diff.h"
#include "libheapbuddy/report/run/diff.h"

namespace heapbuddy {
namespace {

constexpr size_t kDefaultDumpRows = 10;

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
                               side["moment"].text(), format_cell(side["live_bytes"], Unit::kBytes),
                               format_cell(side["allocated_bytes"], Unit::kBytes)),
                   lead);
  }
  page.line();
  write_table(page, *report.table);
}

// The first major collection, since a minor leaves garbage, unless only the last is one.
Moment usual_start(const Profile& profile) {
  const auto& collections = profile.collections;
  if (collections.empty()) {
    throw Error(profile.path + ": the log holds no collection to start from; name a second log");
  }
  const auto major = std::find_if(collections.begin(), collections.end() - 1, [](auto& one) {
    return one.kind == CollectionKind::kMajor && !one.deferred;
  });
  return {Moment::Kind::kNumber,
          (major == collections.end() - 1 ? collections.front() : *major).number};
}

void diff_logs(const Invocation& invocation) {
  const bool has_two = invocation.operands().size() == 2;
  const std::optional<Moment> from = invocation.parsed("from", parse_from);
  const std::optional<Moment> to = invocation.parsed("to", parse_to);
  const Grouping grouping = invocation.parsed("by", parse_grouping).value_or(Grouping::kByType);
  const Selection selection = selection_of(invocation);
  const auto read = [&](const std::string& path, const Moment& moment) {
    return load_profile(path, moment, nullptr, ProgressBar("Reading").callback(),
                        heap_of(invocation));
  };
  const std::string first = log_path(invocation);
  const Profile after = read(has_two ? invocation.operands()[1] : first, to.value_or(Moment{}));

  const Profile before = read(first, from ? *from : has_two ? Moment{} : usual_start(after));
  present(invocation, diff_report(before, after, grouping, selection, charging_of(invocation)),
          write_log_diff);
}

void diff_dumps(const Invocation& invocation) {
  for (const char* option : {"from", "to", "by", "sort", "native"}) {
    if (invocation.has(option)) {
      throw Error(fmt::format("--{} is for logs, not heap dumps", option));
    }
  }
  const std::string first = log_path(invocation);
  const bool has_two = invocation.operands().size() == 2;
  if (!has_two && (is_dump(first) || !invocation.has("from-dump"))) {
    throw Error("there is only one heap dump to compare; name two, or a log and --from-dump");
  }
  const auto read = [&](const std::string& path, const char* option) {
    return load_heap(path, invocation.count(option), ProgressBar("Reading a dump").callback());
  };
  const HeapGraph before = read(first, "from-dump");
  const HeapGraph after = read(has_two ? invocation.operands()[1] : first, "to-dump");
  if (before.path == after.path && before.header.number == after.header.number) {
    throw Error(before.path + " would be compared with itself");
  }
  present(invocation,
          dump_diff_report(before, after, selection_of(invocation, kDefaultDumpRows),
                           charging_of(invocation)),
          write_table_with_holders);
}

int run_diff(const Invocation& invocation) {
  const std::vector<std::string>& files = invocation.operands();
  const bool wants_dumps = invocation.has("from-dump") || invocation.has("to-dump") ||
                           std::any_of(files.begin(), files.end(), is_dump);
  (wants_dumps ? diff_dumps : diff_logs)(invocation);
  return kExitDone;
}

const CommandRegistration kDiff({
    .name = "diff",
    .topic = Topic::kOverTime,
    .summary = "what changed between two moments or two runs",
    .operands = "[A [B]]",
    .description =
        "Compares two collections of one log, by default the first major one with the end, or "
        "two logs at their ends. Types and methods are matched by name, so the logs "
        "may be of different builds. Given two heap dumps, it shows what appeared and stayed, and "
        "who holds it.",
    .options = Options{{"from", "N|peak|last|MARK|TIME",
                        "the collection or moment of A to start from"},
                       {"to", "N|peak|last|MARK|TIME", "the one, of B or else of A, to end at"},
                       {"from-dump", "N", "compare heap dumps, starting from dump N of A"},
                       {"to-dump", "N", "the dump to end at (default the latest)"},
                       {"by", "type|backtrace", "what a row is (default type)"},
                       {"sort", "KEY", "live or allocated"},
                       kMatchOption,
                       kNativeOption} +
               charging_options() + table_options(),
    .examples = {"diff out.log --from 10 --to last --by backtrace", "diff old.log new.log",
                 "diff out.log.1.heap out.log.2.heap"},
    .run = run_diff,
    .max_operands = 2,
});

}  // namespace
}  // namespace heapbuddy
