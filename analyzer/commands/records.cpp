#include <fmt/core.h>
#include <fmt/format.h>

#include <memory>
#include <string>
#include <vector>

#include "analyzer/cli/reporting.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/report/csv.h"
#include "libheapbuddy/report/json.h"
#include "libheapbuddy/report/run/record_listing.h"
#include "libheapbuddy/report/run/summary.h"

namespace heapbuddy {
namespace {

std::string line_of(const Value& entry) {
  std::string line = fmt::format("{:>8} {:<10}", entry["offset"].count(), entry["record"].text());
  for (const auto& [name, value] : entry["fields"].object()) {
    line += fmt::format(" {}={}", name, to_json(value));
  }
  return line + "\n";
}

// Streams, unlike the other reports: it must show what precedes the damage in a corrupt log.
int run_records(const Invocation& invocation) {
  invocation.refuse_together("json", "csv");
  const Selection selection = selection_of(invocation, SIZE_MAX);
  const TextSearch search(selection.match);
  const std::string path = log_path(invocation);
  const std::unique_ptr<LogReader> log = open_log(path);
  const Report header = header_report(path, *log);
  for (const std::string& note : header.notes) warn(note);

  const bool json = invocation.has("json");
  const bool csv = invocation.has("csv");
  const std::vector<Column> columns = {{"offset", ""}, {"record", ""}, {"fields", ""}};
  Output output = open_output(invocation);
  if (json) output.write("{\"header\": " + to_json(header.fields) + ",\n \"rows\": [");
  if (csv) write_csv_titles(columns, output);
  size_t shown = 0;
  try {
    list_records(*log, [&](const Value& entry) {
      if (!selection.match.empty() && !search.is_in(line_of(entry))) return true;
      if (csv) {
        write_csv_row(columns, entry, output);
      } else {
        output.write(json ? (shown == 0 ? "\n  " : ",\n  ") + to_json(entry) : line_of(entry));
      }
      return ++shown < selection.limit;
    });
  } catch (const std::runtime_error&) {
    output.flush();
    throw;
  }
  if (json) output.write("\n]}\n");
  output.commit();
  return kExitDone;
}

const CommandRegistration kRecords({
    .name = "records",
    .topic = Topic::kShare,
    .summary = "the file's raw records",
    .operands = "[LOG]",
    .description = "Every record, with its byte offset and its fields as they are stored. For a "
                   "corrupt log it prints what precedes the damage.",
    .options = Options{{"match", "TEXT", "only records whose line holds TEXT"}} + table_options(),
    .examples = {"records out.log --limit 20", "records out.log --match resize"},
    .run = run_records,
});

}  // namespace
}  // namespace heapbuddy
