#include "libheapbuddy/report/run/churn.h"

#include <fmt/core.h>

#include <utility>

#include "libheapbuddy/analysis/run/churn.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/report/backtrace_fields.h"
#include "libheapbuddy/report/run_fields.h"

namespace heapbuddy {
namespace {

bool has_categories(const Symbols& symbols) {
  for (TypeId type = 0; type < symbols.type_count(); ++type) {
    if (symbols.category_of(type) != Category::kOther) return true;
  }
  return false;
}

Value per_period(uint64_t bytes, uint64_t periods) {
  return periods == 0 ? Value() : static_cast<double>(bytes) / static_cast<double>(periods);
}

std::string heading_of(const ChurnSummary& summary, const std::optional<RepeatedMark>& mark) {
  std::string text =
      fmt::format("{} allocated, which caused {}.", format_bytes(summary.allocated_bytes),
                  count_of(summary.caused_collections, "collection"));
  if (summary.forced_collections > summary.caused_collections) {
    text += fmt::format(
        " Without the {} that marks, the profiler or GC.Collect forced, it may cause more.",
        format_count(summary.forced_collections));
  }
  if (mark) {
    text += fmt::format(" From one mark '{}' to the next it is {}, on average of {}.", mark->name,
                        format_bytes(summary.bytes_between_marks / mark->periods),
                        format_count(mark->periods));
  }
  return text;
}

}  // namespace

Report churn_report(const Profile& profile, const Selection& selection, const Charging& charging,
                    const std::optional<std::string>& per) {
  require_allocations(profile, "churn");
  const Symbols& symbols = profile.symbols;
  const std::optional<RepeatedMark> mark = find_repeated_mark(profile, per);
  const uint64_t periods = mark ? mark->periods : 0;
  ChurnSummary summary = find_churn(profile, charging, selection.match, mark);

  Report report = start_report(profile);
  // A small program may allocate no such type, but a log with a census would have said so.
  if ((profile.censuses.empty() || profile.format.is_mlpd) && !has_categories(symbols)) {
    report.notes.emplace_back(
        "The log does not say which types are structs or delegates, so some boxing and closures "
        "may show as 'other'.");
  }
  append(report.fields, {{"allocated_bytes", summary.allocated_bytes},
                         {"collections", summary.caused_collections},
                         {"mark", mark ? Value(mark->name) : Value()},
                         {"periods", mark ? Value(periods) : Value()},
                         {"bytes_per_mark", per_period(summary.bytes_between_marks, periods)}});
  report.heading = heading_of(summary, mark);
  const auto make_row = [&symbols, periods, total = summary.allocated_bytes](const Churn& churn) {
    Value::Object row = {{"kind", name_of(churn.kind)},
                         {"allocated_bytes", churn.allocated.bytes},
                         {"allocated_objects", churn.allocated.objects},
                         {"percent", 100 * share_of(churn.allocated.bytes, total)},
                         {"collections", churn.collections},
                         {"bytes_per_mark", per_period(churn.bytes_between_marks, periods)}};
    append(row, typed(symbols.type_name(churn.type)));
    append(row, {{"cause", churn.rule != nullptr ? churn.rule->cause : Value()},
                 {"advice", churn.rule != nullptr ? churn.rule->advice : Value()},
                 {"call", churn.call ? frame_value(symbols, *churn.call) : Value()}});
    append(row, backtrace_members(symbols, churn.stack));
    return row;
  };
  report.table = make_table({{"kind", "", Unit::kText},
                             {"allocated_bytes", ""},
                             {"allocated_objects", ""},
                             {"percent", ""},
                             {"collections", ""},
                             {"bytes_per_mark", ""},
                             {"type", "", Unit::kText},
                             {"cause", "", Unit::kText},
                             {"advice", "", Unit::kText},
                             {"frames", "", Unit::kFrames}},
                            "row", std::move(summary.rows), selection.limit, make_row);
  return report;
}

}  // namespace heapbuddy
