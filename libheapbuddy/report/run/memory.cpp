#include "libheapbuddy/report/run/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "libheapbuddy/analysis/run/memory_parts.h"
#include "libheapbuddy/analysis/run/open_descriptors.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/report/backtrace_fields.h"
#include "libheapbuddy/report/run_fields.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {
namespace {

int64_t change(uint64_t from, uint64_t to) { return static_cast<int64_t>(to - from); }

const MemoryParts& highest(const std::vector<MemoryParts>& moments) {
  return *std::ranges::max_element(moments, {}, &MemoryParts::rss_bytes);
}

std::vector<Value::Object> rows_of(const std::vector<MemoryParts>& moments) {
  const MemoryParts& now = moments.back();
  std::vector<MemoryPart> parts = now.parts;
  std::ranges::stable_sort(parts, std::greater(), &MemoryPart::bytes);
  std::vector<Value::Object> rows;
  for (const auto& [name, bytes] : parts) {
    const uint64_t at_peak = highest(moments).bytes_of(name);
    if (bytes == 0 && at_peak == 0 && name.starts_with("native")) continue;
    rows.push_back({{"part", name},
                    {"bytes", bytes},
                    {"percent", 100 * share_of(bytes, now.rss_bytes)},
                    {"growth_bytes", change(moments.front().bytes_of(name), bytes)},
                    {"bytes_at_peak", at_peak}});
  }
  return rows;
}

std::string moment_of(const Profile& profile, const MemoryParts& parts) {
  return "at " + format_milliseconds(milliseconds_of_us(parts.time_us)) +
         (profile.resources.exit_us ? ", when the program was done" : "");
}

std::string heading_of(const Profile& profile, const std::vector<MemoryParts>& moments) {
  const MemoryParts& start = moments.front();
  const MemoryParts& now = moments.back();
  std::string heading =
      fmt::format("RSS was {} {}, and {} at its peak.", format_bytes(now.rss_bytes),
                  moment_of(profile, now), format_bytes(peak_rss_of(profile)));
  const auto growth = [&](const MemoryPart& part) {
    return part.name == kProfilerPart || part.name == kKeptForProfilerPart
               ? 0
               : excess(part.bytes, start.bytes_of(part.name));
  };
  const MemoryPart& most = *std::ranges::max_element(now.parts, {}, growth);
  const uint64_t unexplained = excess(now.unexplained_bytes, start.unexplained_bytes);
  if (now.rss_bytes <= start.rss_bytes) return heading;
  return heading + fmt::format(
                       " It grew by {} since Mono started. The part of the program that grew most "
                       "is {}, by {}.",
                       format_bytes(now.rss_bytes - start.rss_bytes),
                       unexplained > growth(most) ? "unexplained" : "'" + most.name + "'",
                       format_bytes(std::max(unexplained, growth(most))));
}

}  // namespace

Report memory_report(const Profile& profile) {
  if (profile.format.is_mlpd) {
    throw Error(
        profile.path +
        ": no option of Mono's log profiler records the parts of RSS; 'summary' has its total");
  }
  const std::vector<MemoryParts> moments = memory_over_time(profile);
  if (moments.empty()) {
    throw Error(fmt::format("{}: this {} holds no reading of RSS", profile.path,
                            profile.format.description));
  }
  const MemoryParts& now = moments.back();
  Report report = start_report(profile);
  if (profile.resources.samples.empty()) {
    report.notes.emplace_back(
        "Without native=on only the managed heap and the profiler are known, by their sizes rather "
        "than by their resident pages. 'heap-buddy run' turns it on.");
  }
  if (now.bytes_of(kKeptForProfilerPart) * 100 > now.rss_bytes) {
    report.notes.push_back(fmt::format(
        "About {} exists only because a profiler is loaded: Mono then keeps line "
        "tables for dynamic methods, and the descriptors of those that it has freed. Each "
        "delegate that is passed to a native library is one.",
        format_bytes(now.bytes_of(kKeptForProfilerPart))));
  }
  if (!profile.resources.exit_us || profile.state != LogState::kComplete) {
    report.notes.emplace_back(
        "Live objects are those that the latest collection left; all that was allocated since "
        "counts as garbage.");
  }
  append(report.fields,
         {{"time_ms", milliseconds_of_us(now.time_us)},
          {"rss_bytes", now.rss_bytes},
          {"peak_rss_bytes", peak_rss_of(profile)},
          {"growth_bytes", change(moments.front().rss_bytes, now.rss_bytes)},
          {"unexplained_bytes", now.unexplained_bytes},
          {"unexplained_growth_bytes",
           change(moments.front().unexplained_bytes, now.unexplained_bytes)},
          {"highest_reading_rss_bytes", highest(moments).rss_bytes},
          {"highest_reading_unexplained_bytes", highest(moments).unexplained_bytes}});
  append(report.fields, descriptor_members(profile));
  report.heading = heading_of(profile, moments);
  report.table = make_table({{"part", "Part", Unit::kText},
                             {"bytes", "Resident", Unit::kBytes},
                             {"percent", "Share", Unit::kPercent, 2},
                             {"growth_bytes", "Growth", Unit::kByteChange},
                             {"bytes_at_peak", "At peak", Unit::kBytes, 1}},
                            "part", rows_of(moments), SIZE_MAX, std::identity());
  return report;
}

Value::Object descriptor_members(const Profile& profile) {
  const std::optional<std::vector<DescriptorLine>> lines = open_descriptors(profile);
  if (!lines) return {{"open_descriptors", Value()}, {"descriptors", Value()}};
  uint64_t total = 0;
  Value::List rows;
  for (const auto& [frame, counters] : *lines) {
    total += counters.live();
    rows.emplace_back(
        Value::Object{{"open", counters.live()},
                      {"opened", counters.acquired},
                      {"closed_by_finalizers", counters.finalized},
                      {"frame", frame ? frame_value(profile.symbols, *frame) : Value()}});
  }
  return {{"open_descriptors", total}, {"descriptors", std::move(rows)}};
}

Value memory_reading(const Profile& profile) {
  const std::vector<MemoryParts> moments = memory_over_time(profile);
  if (moments.empty()) return {};
  return Value::Object{{"rss_bytes", moments.back().rss_bytes},
                       {"moment", moment_of(profile, moments.back())}};
}

Value memory_rows(const Profile& profile) {
  if (profile.resources.samples.empty()) return {};
  const std::vector<MemoryParts> moments = memory_over_time(profile);
  const std::vector<Value::Object> rows = rows_of(moments);
  Value::List list(rows.begin(), rows.end());
  const uint64_t bytes = moments.back().unexplained_bytes;
  list.emplace_back(
      Value::Object{{"part", "unexplained"},
                    {"bytes", bytes},
                    {"percent", 100 * share_of(bytes, moments.back().rss_bytes)},
                    {"growth_bytes", change(moments.front().unexplained_bytes, bytes)},
                    {"bytes_at_peak", highest(moments).unexplained_bytes}});
  return list;
}

}  // namespace heapbuddy
