#include "libheapbuddy/report/run/allocations.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/report/backtrace_fields.h"
#include "libheapbuddy/report/run_fields.h"

namespace heapbuddy {
namespace {

// A type's row has no stack, and a backtrace's row counts one backtrace.
struct Row : Site {
  uint64_t backtraces = 1;
};

struct SortKey {
  std::string_view word;
  std::string_view json_key;
  long double (*measure)(const Row& row);  // wide enough for every 64-bit count
};

constexpr std::array<SortKey, 8> kSortKeys = {{
    {"total", "allocated_bytes",
     [](const Row& row) -> long double { return row.counters.allocated_bytes; }},
    {"count", "allocated_objects",
     [](const Row& row) -> long double { return row.counters.allocated_objects; }},
    {"average", "average_size",
     [](const Row& row) -> long double { return row.counters.average_size(); }},
    {"age", "average_age",
     [](const Row& row) -> long double { return row.counters.average_age(); }},
    {"live", "live_bytes", [](const Row& row) -> long double { return row.counters.live_bytes; }},
    {"live-count", "live_objects",
     [](const Row& row) -> long double { return row.counters.live_objects; }},
    {"bt", "backtraces", [](const Row& row) -> long double { return row.backtraces; }},
    {"name", "type", [](const Row& /*row*/) -> long double { return 0; }},
}};

const SortKey& find_sort_key(const std::string& text) {
  const std::string wanted = text.empty() ? "total" : ascii_lower(text);
  for (const SortKey& key : kSortKeys) {
    if (wanted == key.word || wanted == key.json_key) return key;
  }
  throw Error(fmt::format("--sort: '{}' is not one of {}", text, kAllocationSortKeys));
}

void sort_rows(std::vector<Row>& rows, const Symbols& symbols, const Selection& selection) {
  const auto measure = find_sort_key(selection.sort).measure;
  const auto comes_first = [&](const Row& one, const Row& other) {
    if (const auto order = measure(one) <=> measure(other); order != 0) return order > 0;
    if (one.type == other.type) return one.stack < other.stack;
    return symbols.type_name(one.type) < symbols.type_name(other.type);
  };
  const auto shown = static_cast<ptrdiff_t>(std::min(selection.limit, rows.size()));
  std::partial_sort(rows.begin(), rows.begin() + shown, rows.end(), comes_first);
}

Value::Object counter_members(const Profile& profile, const Row& row) {
  const Symbols& symbols = profile.symbols;
  const Counters& counters = row.counters;
  return typed(symbols.type_name(row.type),
               {{"allocated_objects", counters.allocated_objects},
                {"allocated_bytes", counters.allocated_bytes},
                {"live_objects", counters.live_objects},
                {"live_bytes", counters.live_bytes},
                {"average_size", counters.average_size()},
                {"average_age", profile.has_ages() ? Value(counters.average_age()) : Value()},
                {"backtraces", row.backtraces},
                {"allocated_age", counters.allocated_age},
                {"allocated_weight", counters.allocated_weight},
                {"live_age", counters.live_age},
                {"live_weight", counters.live_weight}});
}

std::vector<Column> columns_with(Column last) {
  return {{"type", "Type", Unit::kText},
          {"allocated_objects", "#", Unit::kCount},
          {"allocated_bytes", "Total", Unit::kBytes},
          {"average_size", "AvSz", Unit::kDecimal, 2},
          {"average_age", "AvAge", Unit::kDecimal, 1},
          {"live_objects", "Live #", Unit::kCount, 1},
          {"live_bytes", "Live", Unit::kBytes},
          std::move(last)};
}

Report start(const Profile& profile, const char* command) {
  require_contexts(profile, command);
  Report report = start_report(profile);
  append(report.fields, moment_members(profile));
  report.heading = "Allocated, and live " + describe_moment(profile) + ".";
  return report;
}

}  // namespace

Report types_report(const Profile& profile, const Selection& selection) {
  Report report = start(profile, "types");
  const Symbols& symbols = profile.symbols;
  const SiteMatcher matcher(symbols, selection.match);
  std::vector<Row> rows;
  for (const Site& site : sites_of(profile)) {
    if (!matcher.matches_type(site.type)) continue;
    if (rows.empty() || rows.back().type != site.type) {
      rows.push_back({{site.type, kEmptyStack, {}}, 0});
    }
    rows.back().counters += site.counters;
    ++rows.back().backtraces;
  }
  sort_rows(rows, symbols, selection);
  report.table =
      make_table(columns_with({"backtraces", "BT#", Unit::kCount, 3}), "type", std::move(rows),
                 selection.limit, [&](const Row& row) { return counter_members(profile, row); });
  return report;
}

Report backtraces_report(const Profile& profile, const Selection& selection,
                         const Charging& charging) {
  Report report = start(profile, "backtraces");
  const Symbols& symbols = profile.symbols;
  const SiteMatcher matcher(symbols, selection.match);
  std::vector<Row> rows;
  for (const Site& site : sites_of(profile, charging)) {
    if (matcher.matches(site.type, site.stack)) rows.push_back({site});
  }
  sort_rows(rows, symbols, selection);
  report.table = make_table(columns_with({"frames", "Backtrace", Unit::kFrames}), "backtrace",
                            std::move(rows), selection.limit, [&](const Row& row) {
                              Value::Object members = counter_members(profile, row);
                              append(members, backtrace_members(symbols, row.stack));
                              return members;
                            });
  return report;
}

}  // namespace heapbuddy
