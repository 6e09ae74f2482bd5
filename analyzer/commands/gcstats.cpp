#include <algorithm>
#include <functional>
#include <string_view>
#include <vector>

#include "analyzer/cli/reporting.h"
#include "analyzer/outline/pauses.h"
#include "analyzer/terminal/outline_text.h"
#include "libheapbuddy/analysis/run/promotions.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/report/run/gcstats.h"
#include "libheapbuddy/report/run/pause_advice.h"

namespace heapbuddy {
namespace {

using Keys = std::initializer_list<std::string_view>;

constexpr size_t kWholeTableWidth = 170;
constexpr size_t kMaxUnaskedRows = 10;

// Durations lose their unit, so that nine of them fit a line.
Value in_plain_milliseconds(const Value& row) {
  const auto plain = [](const Value& value) {
    return value.is_null() ? value : format_decimal(value.number(), 2);
  };
  Value::Object members = row.object();
  for (auto& [key, value] : members) {
    if (key == "pause_ms" || key == "profiler_ms") value = plain(value);
    if (key == "reason") value = reason_of(row);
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

void write_section(Page& page, const char* title, const Table& table) {
  page.line();
  page.paragraph(title);
  write_table(page, table);
}

void write_rows(Page& page, const Value& fields, const Table& rows) {
  const Table table = with_total(rows, fields["total"].object());
  if (page.width() >= kWholeTableWidth) {
    write_section(page, "Pauses and their phases are in milliseconds.", table);
  } else {
    write_section(page, "Collections, with pauses in milliseconds",
                  part_of(table, {"gc", "time", "kind", "reason", "pause", "profiler"}));
    if (!fields["pauses"].is_null()) {
      write_section(page, "Phases in milliseconds; Wait is for the threads to stop",
                    part_of(table, {"gc", "kind", "phases"}));
    }
    write_section(page, "Memory; Gained and Released are the heap's, Pinned counts objects",
                  part_of(table, {"gc", "kind", "heap", "freed", "promoted", "pinned"}));
  }
  write_skipped(page, rows);
}

void write_gcstats(Page& page, const Report& report, bool wants_rows) {
  write_outline(page, pauses_outline(report));
  const Table& rows = *report.table;
  if (rows.size == 0) return;
  const Value fields(report.fields);
  const bool has_summary = !fields["pauses"].is_null();
  if (has_summary && !fields["longest"].list().empty()) {
    const Table longest =
        make_table(rows.columns, "row", fields["longest"].list(), SIZE_MAX, std::identity());
    write_section(page, "Longest pauses",
                  part_of(longest, {"gc", "time", "kind", "reason", "pause", "profiler"}));
  }
  if (wants_rows || !has_summary || rows.size <= kMaxUnaskedRows) {
    write_rows(page, fields, rows);
  } else {
    page.line();
    page.paragraph("--all lists every collection; --sort, --limit and --match choose some.");
  }
}

int run_gcstats(const Invocation& invocation) {
  const Selection selection = selection_of(invocation, SIZE_MAX);
  PromotionTally promotions;
  const Profile profile = read_profile(invocation, log_path(invocation), &promotions);
  // Which collection a window starts with is known only after a first reading.
  if (profile.window) {
    promotions = PromotionTally(profile.window->first_collection);
    if (!profile.collections.empty()) {
      ProfileReader(profile.file, &promotions).read(profile.collections.back().number);
    }
  }
  const Charging charging = charging_of(invocation);
  Report report = gcstats_report(profile, selection);
  append(
      report.fields,
      {{"promoting_sites",
        promoting_sites(profile.symbols, promotions.sites(profile.symbols, charging), charging)}});
  const bool wants_rows =
      std::ranges::any_of(Keys{"all", "limit", "sort", "match"},
                          [&](std::string_view name) { return invocation.has(name); });
  present(invocation, report,
          [&](Page& page, const Report& shown) { write_gcstats(page, shown, wants_rows); });
  return kExitDone;
}

const CommandRegistration kGcstats({
    .name = "gcstats",
    .topic = Topic::kOverTime,
    .summary = "what the pauses cost, why, and which setting to try",
    .operands = "[LOG]",
    .description = "The share of time in pauses, what drives the long ones, the sites that promote "
                   "the most, and a setting worth trying. On request, a row for each collection "
                   "with its reason, its pause and the phases of that, and what it freed. What the "
                   "collector does not report is n/a.",
    .options = Options{{"sort", "KEY", kCollectionSortKeys},
                       {"match", "TEXT", "only collections whose kind or reason holds TEXT"}} +
               window_options() + charging_options() + table_options(),
    .examples = {"gcstats out.log", "gcstats out.log --sort pause --limit 10",
                 "gcstats out.log --match major --csv"},
    .run = run_gcstats,
});

}  // namespace
}  // namespace heapbuddy
