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

void sort_rows(std::vector<Row>& rows, const Profile& profile, bool has_live,
               const Selection& selection) {
  const Symbols& symbols = profile.symbols;
  const SortKey& key = find_sort_key(
      selection.sort.empty() && !profile.format.has_allocations ? "live" : selection.sort);
  const std::string what = fmt::format("--sort {}", key.word);
  if (key.word == "age" || (key.word.starts_with("live") && !has_live)) {
    require_live_by_backtrace(profile, what);
  } else if (!key.word.starts_with("live") && key.word != "name") {
    require_allocations(profile, what);
  }
  const auto measure = key.measure;
  const auto comes_first = [&](const Row& one, const Row& other) {
    if (const auto order = measure(one) <=> measure(other); order != 0) return order > 0;
    if (one.type == other.type) return one.stack < other.stack;
    return symbols.type_name(one.type) < symbols.type_name(other.type);
  };
  const auto shown = static_cast<ptrdiff_t>(std::min(selection.limit, rows.size()));
  std::partial_sort(rows.begin(), rows.begin() + shown, rows.end(), comes_first);
}

Value::Object counter_members(const Profile& profile, bool has_live, const Row& row) {
  const Symbols& symbols = profile.symbols;
  const Counters& counters = row.counters;
  const auto allocated = [&](Value value) { return if_allocations(profile, std::move(value)); };
  // Where objects are not followed, only a whole type has live figures, and nothing has an age.
  const bool is_followed = profile.format.liveness == Liveness::kFollowed;
  const auto live = [&](uint64_t count) { return has_live ? Value(count) : Value(); };
  const auto aged = [&](uint64_t sum) { return is_followed ? Value(sum) : Value(); };
  return typed(symbols.type_name(row.type),
               {{"allocated_objects", allocated(counters.allocated_objects)},
                {"allocated_bytes", allocated(counters.allocated_bytes)},
                {"live_objects", live(counters.live_objects)},
                {"live_bytes", live(counters.live_bytes)},
                {"average_size", allocated(counters.average_size())},
                {"average_age", profile.has_ages() ? Value(counters.average_age()) : Value()},
                {"backtraces", allocated(row.backtraces)},
                {"allocated_age", aged(counters.allocated_age)},
                {"allocated_weight", aged(counters.allocated_weight)},
                {"live_age", aged(counters.live_age)},
                {"live_weight", aged(counters.live_weight)}});
}

// A column that the file cannot fill has no title, which leaves it to CSV.
std::vector<Column> columns_with(const LogFormat& format, bool has_live, Column last) {
  const auto allocated = [&](const char* title) { return format.has_allocations ? title : ""; };
  if (!format.has_allocations) last.title.clear();
  return {{"type", "Type", Unit::kText},
          {"allocated_objects", allocated("#"), Unit::kCount},
          {"allocated_bytes", allocated("Total"), Unit::kBytes},
          {"average_size", allocated("AvSz"), Unit::kDecimal, 2},
          {"average_age", format.liveness == Liveness::kFollowed ? "AvAge" : "", Unit::kDecimal, 1},
          {"live_objects", has_live ? "Live #" : "", Unit::kCount, 1},
          {"live_bytes", has_live ? "Live" : "", Unit::kBytes},
          std::move(last)};
}

Report start(const Profile& profile, bool has_live) {
  Report report = start_report(profile);
  append(report.fields, moment_members(profile));
  report.heading = !has_live ? "Allocated."
                             : (profile.format.has_allocations ? "Allocated, and live " : "Live ") +
                                   describe_moment(profile) + ".";
  return report;
}

}  // namespace

Report types_report(const Profile& profile, const Selection& selection) {
  const bool has_live = profile.format.has_live();
  (has_live ? require_live : require_allocations)(profile, "types");
  Report report = start(profile, has_live);
  const Symbols& symbols = profile.symbols;
  const SiteMatcher matcher(symbols, selection.match);
  std::vector<Row> rows;
  for (const Site& site : sites_of(profile)) {
    if (!matcher.matches_type(site.type)) continue;
    if (rows.empty() || rows.back().type != site.type) {
      rows.push_back({{site.type, kEmptyStack, {}}, 0});
    }
    rows.back().counters += site.counters;
    rows.back().backtraces +=
        site.counters.allocated_objects != 0 || !profile.format.is_mlpd ? 1 : 0;
  }
  sort_rows(rows, profile, has_live, selection);
  report.table = make_table(
      columns_with(profile.format, has_live, {"backtraces", "BT#", Unit::kCount, 3}), "type",
      std::move(rows), selection.limit,
      [&profile, has_live](const Row& row) { return counter_members(profile, has_live, row); });
  return report;
}

Report backtraces_report(const Profile& profile, const Selection& selection,
                         const Charging& charging) {
  require_allocations(profile, "backtraces");
  const bool has_live = profile.format.liveness == Liveness::kFollowed;
  Report report = start(profile, has_live);
  const Symbols& symbols = profile.symbols;
  const SiteMatcher matcher(symbols, selection.match);
  std::vector<Row> rows;
  for (const Site& site : sites_of(profile, charging)) {
    if (!has_live && site.counters.allocated_objects == 0) continue;
    if (matcher.matches(site.type, site.stack)) rows.push_back({site});
  }
  sort_rows(rows, profile, has_live, selection);
  report.table =
      make_table(columns_with(profile.format, has_live, {"frames", "Backtrace", Unit::kFrames}),
                 "backtrace", std::move(rows), selection.limit, [&, has_live](const Row& row) {
                   Value::Object members = counter_members(profile, has_live, row);
                   append(members, backtrace_members(symbols, row.stack));
                   return members;
                 });
  return report;
}

}  // namespace heapbuddy
