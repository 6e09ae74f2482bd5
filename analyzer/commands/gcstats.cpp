#include <algorithm>
#include <functional>
#include <string_view>
#include <vector>

#include "analyzer/cli/reporting.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/report/run/gcstats.h"

namespace heapbuddy {
namespace {

using Keys = std::initializer_list<std::string_view>;

constexpr size_t kWholeTableWidth = 170;

// Durations lose their unit, so that nine of them fit a line.
Value in_plain_milliseconds(const Value& row) {
  const auto plain = [](const Value& value) {
    return value.is_null() ? value : format_decimal(value.number(), 2);
  };
  Value::Object members = row.object();
  for (auto& [key, value] : members) {
    if (key == "pause_ms" || key == "profiler_ms") value = plain(value);
    if (key != "phases_ms") continue;
    Value::Object phases = value.object();
    for (Value::Member& phase : phases) phase.value = plain(phase.value);
    value = std::move(phases);
  }
  return members;
}

Table with_total(const Table& rows, Value::Object total) {
  total.push_back({"gc", "TOTAL"});
  return {rows.columns, rows.size + 1, [&rows, total](size_t index) {
            return in_plain_milliseconds(index < rows.size ? rows.row(index) : total);
          }};
}

// The columns whose key starts with one of `keys`.
Table part_of(Table table, Keys keys) {
  std::erase_if(table.columns, [&](const Column& column) {
    return std::none_of(keys.begin(), keys.end(),
                        [&](std::string_view key) { return column.key.starts_with(key); });
  });
  return table;
}

Table table_of(const Value& rows, std::vector<Column> columns) {
  return make_table(std::move(columns), "row", rows.list(), SIZE_MAX, std::identity());
}

void write_section(Page& page, const char* title, const Table& table) {
  page.line();
  page.paragraph(title);
  write_table(page, table);
}

void write_gcstats(Page& page, const Report& report) {
  page.paragraph(report.heading);
  const Table& rows = *report.table;
  if (rows.size == 0) return;
  const Value fields(report.fields);
  const Table table = with_total(rows, fields["total"].object());
  const bool has_pauses = !fields["pauses"].is_null();
  if (page.width() >= kWholeTableWidth) {
    write_section(page, "Pauses and their phases are in milliseconds.", table);
  } else {
    write_section(page, "Collections, with pauses in milliseconds",
                  part_of(table, {"gc", "time", "kind", "reason", "pause", "profiler"}));
    if (has_pauses) {
      write_section(page, "Phases in milliseconds; Wait is for the threads to stop",
                    part_of(table, {"gc", "kind", "phases"}));
    }
    write_section(page, "Memory; Gained and Released are the heap's, Pinned counts objects",
                  part_of(table, {"gc", "kind", "heap", "freed", "promoted", "pinned"}));
  }
  write_skipped(page, rows);
  if (!has_pauses) return;
  write_section(page, "Pauses by kind",
                table_of(fields["pauses"], {{"kind", "Kind", Unit::kText},
                                            {"count", "Count"},
                                            {"total_ms", "Total", Unit::kMilliseconds},
                                            {"p50_ms", "Median", Unit::kMilliseconds},
                                            {"p90_ms", "90%", Unit::kMilliseconds},
                                            {"p99_ms", "99%", Unit::kMilliseconds},
                                            {"max_ms", "Longest", Unit::kMilliseconds}}));
  write_section(page, "Longest pauses",
                part_of(table_of(fields["longest"], rows.columns),
                        {"gc", "time", "kind", "reason", "pause", "profiler"}));
}

int run(const Invocation& invocation) {
  const Selection selection = selection_of(invocation, SIZE_MAX);
  const Profile profile = read_profile(invocation, log_path(invocation));
  present(invocation, gcstats_report(profile, selection), write_gcstats);
  return kExitDone;
}

const CommandRegistration kGcstats({
    .name = "gcstats",
    .topic = Topic::kOverTime,
    .summary = "what each collection cost, and why it ran",
    .operands = "[LOG]",
    .description = "A row for each collection, with its reason, its pause and the phases of that, "
                   "what it freed, and the profiler's share of the pause. Then totals, percentiles "
                   "and the longest pauses. What the collector does not report is n/a.",
    .options = Options{{"sort", "KEY", kCollectionSortKeys},
                       {"match", "TEXT", "only collections whose kind or reason holds TEXT"}} +
               table_options(),
    .examples = {"gcstats out.log", "gcstats out.log --sort pause --limit 10",
                 "gcstats out.log --match major --csv"},
    .run = run,
});

}  // namespace
}  // namespace heapbuddy
