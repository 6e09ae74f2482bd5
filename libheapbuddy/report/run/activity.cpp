#include "libheapbuddy/report/run/activity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/report/backtrace_fields.h"
#include "libheapbuddy/report/run_fields.h"

namespace heapbuddy {
namespace {

constexpr size_t kRecentPauses = 8;

constexpr FrameId kNoFrame = UINT32_MAX;

struct Row {
  TypeId type = 0;
  FrameId frame = kNoFrame;
  Counters counters;
  int64_t recent_bytes = 0;
  int64_t growth_bytes = 0;
};

struct SortKey {
  std::string_view word;
  std::string_view column;
  int64_t (*measure)(const Row& row);
};

constexpr std::array<SortKey, 4> kSortKeys = {{
    {"live", "live_bytes", [](const Row& row) -> int64_t { return row.counters.live_bytes; }},
    {"growth", "growth_bytes", [](const Row& row) { return row.growth_bytes; }},
    {"rate", "allocated_bytes_per_second", [](const Row& row) { return row.recent_bytes; }},
    {"total", "allocated_bytes",
     [](const Row& row) -> int64_t { return row.counters.allocated_bytes; }},
}};

const SortKey& find_sort_key(const std::string& text) {
  const std::string wanted = text.empty() ? "live" : ascii_lower(text);
  for (const SortKey& key : kSortKeys) {
    if (wanted == key.word || wanted == key.column) return key;
  }
  throw Error(fmt::format("--sort: '{}' is not one of {}", text, kActivitySortKeys));
}

uint64_t span_us(const SlidingSums& sums) {
  return sums.empty() ? 0 : sums.end().time_us - sums.start().time_us;
}

Value per_second(int64_t bytes, uint64_t span_us) {
  if (span_us == 0) return {};
  return static_cast<double>(bytes) * 1e6 / static_cast<double>(span_us);
}

FrameId allocating_frame(const Symbols& symbols, StackId stack) {
  for (; stack >= kFirstStack; stack = symbols.stack(stack).caller) {
    if (!symbols.is_wrapper(symbols.stack(stack).frame)) return symbols.stack(stack).frame;
  }
  return kNoFrame;
}

std::vector<Row> rows_of(const Profile& profile, const ActivityQuery& query,
                         const std::vector<int64_t>& recent, const std::vector<int64_t>& growth) {
  const Symbols& symbols = profile.symbols;
  const SiteMatcher matcher(symbols, query.selection.match);
  const std::vector<StackId> charged = charged_stacks(symbols, query.charging);
  std::unordered_map<uint64_t, size_t> places;
  std::vector<Row> rows;
  for (ContextId context = 0; context < profile.accountants.size(); ++context) {
    if (profile.accountants[context].allocated_objects() == 0) continue;
    const auto [type, stack] = symbols.context(context);
    if (!(query.by_site ? matcher.matches(type, stack) : matcher.matches_type(type))) continue;
    const FrameId frame = query.by_site ? allocating_frame(symbols, charged[stack]) : kNoFrame;
    const auto [place, is_new] = places.try_emplace(uint64_t{type} << 32 | frame, rows.size());
    if (is_new) rows.push_back({type, frame, {}});
    Row& row = rows[place->second];
    row.counters += profile.counters(context);
    row.recent_bytes += recent[context];
    row.growth_bytes += growth[context];
  }
  return rows;
}

// The latest first.
Value recent_pauses(const Profile& profile) {
  if (!profile.format.has_pauses) return {};
  Value::List pauses;
  for (auto next = profile.collections.rbegin();
       next != profile.collections.rend() && pauses.size() < kRecentPauses; ++next) {
    pauses.emplace_back(Value::Object{{"gc", next->number},
                                      {"kind", name_of(next->kind)},
                                      {"pause_ms", milliseconds_of_ns(next->pause_ns)}});
  }
  return pauses;
}

Value::Object program_members(const Profile& profile) {
  const auto& collections = profile.collections;
  const std::string& command_line = profile.process.command_line;
  return {{"file", profile.path},
          {"command_line", unless_empty(command_line)},
          {"pid", profile.format.has_process ? profile.process.pid : Value()},
          {"state", name_of(profile.state)},
          {"duration_ms", milliseconds_of_us(profile.time_us)},
          {"allocated_bytes", profile.usage.allocated_bytes},
          {"live_bytes", profile.usage.live_bytes},
          {"survived_bytes", collections.empty() ? Value() : collections.back().after.live_bytes},
          {"heap_bytes", unless_zero(profile.usage.heap_bytes)},
          {"rss_bytes", unless_zero(profile.usage.rss_bytes)},
          {"gcs", profile.epoch},
          {"pauses", recent_pauses(profile)}};
}

}  // namespace

Report activity_report(const Profile& profile, const RecentActivity& activity,
                       const ActivityQuery& query) {
  require_live_by_backtrace(profile, "top");
  const SortKey& key = find_sort_key(query.selection.sort);
  const Symbols& symbols = profile.symbols;
  const SlidingSums& grown = activity.growth_bytes();
  const std::vector<int64_t> recent =
      activity.allocated_bytes().by_context(symbols.context_count());
  const std::vector<int64_t> growth = grown.by_context(symbols.context_count());
  const uint64_t rate_span_us = span_us(activity.allocated_bytes());
  const auto if_grown = [known = !grown.empty()](int64_t bytes) {
    return known ? Value(bytes) : Value();
  };
  const auto sum = [](const std::vector<int64_t>& amounts) {
    return std::accumulate(amounts.begin(), amounts.end(), int64_t{0});
  };

  Report report = start_report(profile);
  append(report.fields, program_members(profile));
  append(report.fields, moment_members(profile));
  append(report.fields,
         {{"allocated_bytes_per_second", per_second(sum(recent), rate_span_us)},
          {"rate_span_ms", milliseconds_of_us(rate_span_us)},
          {"growth_bytes", if_grown(sum(growth))},
          {"growth_from_gc", grown.empty() ? Value() : grown.start().collection},
          {"growth_to_gc", grown.empty() ? Value() : grown.end().collection},
          {"growth_span_ms", grown.empty() ? Value() : milliseconds_of_us(span_us(grown))},
          {"sort", key.column}});

  std::vector<Row> rows = rows_of(profile, query, recent, growth);
  const auto shown = static_cast<ptrdiff_t>(std::min(query.selection.limit, rows.size()));
  std::partial_sort(
      rows.begin(), rows.begin() + shown, rows.end(), [&](const Row& one, const Row& other) {
        const auto rank = [&](const Row& row) {
          return std::tuple(key.measure(row), row.counters.live_bytes, ~row.type, ~row.frame);
        };
        return rank(one) > rank(other);
      });
  report.table = make_table(
      {{"live_objects", "Live #", Unit::kCount, 4},
       {"live_bytes", "Live", Unit::kBytes},
       {"growth_bytes", "Growth", Unit::kByteChange, 1},
       {"allocated_bytes_per_second", "Rate/s", Unit::kBytes, 2},
       {"allocated_bytes", "Total", Unit::kBytes, 3}},
      query.by_site ? "site" : "type", std::move(rows), query.selection.limit,
      [&symbols, if_grown, rate_span_us, by_site = query.by_site](const Row& row) {
        Value::Object members =
            typed(symbols.type_name(row.type),
                  {{"live_objects", row.counters.live_objects},
                   {"live_bytes", row.counters.live_bytes},
                   {"growth_bytes", if_grown(row.growth_bytes)},
                   {"allocated_bytes_per_second", per_second(row.recent_bytes, rate_span_us)},
                   {"allocated_bytes", row.counters.allocated_bytes}});
        if (by_site) {
          members.push_back(
              {"site", row.frame == kNoFrame ? Value() : frame_value(symbols, row.frame)});
        }
        return members;
      });
  return report;
}

}  // namespace heapbuddy
