#include "analyzer/html/overview.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <ctime>
#include <string>
#include <utility>
#include <vector>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/report/cells.h"
#include "libheapbuddy/report/run/summary.h"

namespace heapbuddy {
namespace {

Value tile(const char* title, const Value& exact, Unit unit, const std::string& detail) {
  return Value::Object{{"title", title},
                       {"exact", exact},
                       {"figure", format_cell(exact, unit)},
                       {"detail", exact.is_null() ? "not in this log" : detail}};
}

std::string objects_of(const Value& count) { return format_cell(count, Unit::kCount) + " objects"; }

Value::List tiles_of(const Value& summary, const Value& pauses, bool has_garbage) {
  const Value& rss = summary["memory_reading"];
  const Value& majors = summary["major_gcs"];
  return {tile("Allocated", summary["allocated_bytes"], Unit::kBytes,
               objects_of(summary["allocated_objects"])),
          tile("Live at peak", summary["peak_live_bytes"], Unit::kBytes,
               summary["peak_live_bytes"].is_null() ? "" : describe_peak(summary)),
          tile("Live at end", summary["live_bytes"], Unit::kBytes,
               objects_of(summary["live_objects"]) + (has_garbage ? ", garbage too" : "")),
          tile("RSS", rss["rss_bytes"], Unit::kBytes, format_cell(rss["moment"], Unit::kText)),
          tile("Collections", summary["gcs"], Unit::kCount,
               majors.is_null() ? "of unknown kinds" : format_count(majors.count()) + " major"),
          tile("Paused", pauses["net_pause_ms"], Unit::kMilliseconds,
               format_cell(pauses["net_pause_percent"], Unit::kPercent) +
                   " of the time, profiler aside")};
}

Value state_of(LogState state) {
  const bool has_crashed = state == LogState::kKilled || state == LogState::kExited;
  const bool is_complete = state == LogState::kComplete;
  return Value::Object{{"text", is_complete                  ? "exited normally"
                                : state == LogState::kKilled ? "crashed or killed"
                                                             : name_of(state)},
                       {"tone", is_complete   ? "good"
                                : has_crashed ? "bad"
                                              : "warning"}};
}

Value::Object process_members(const Process& process, const std::string& path, std::string time) {
  std::vector<std::string> facts = {std::move(time), "", process.runtime_version, process.collector,
                                    process.pid != 0 ? fmt::format("pid {}", process.pid) : ""};
  const auto start = static_cast<time_t>(process.start_unix_us / 1'000'000);
  if (std::tm utc{}; start > 0 && gmtime_r(&start, &utc) != nullptr) {
    facts[1] = fmt::format("started {:%Y-%m-%d %H:%M:%S} UTC", utc);
  }
  std::erase(facts, "");
  return {{"command", process.command_line.empty() ? path : process.command_line},
          {"facts", Value::List(facts.begin(), facts.end())}};
}

std::string format_time(uint64_t time_us) {
  return format_milliseconds(milliseconds_of_us(time_us));
}

}  // namespace

Value overview_of(const Profile& profile, const Report& pauses) {
  Value::Object members =
      process_members(profile.process, profile.path, "Ran " + format_time(profile.time_us));
  append(members,
         {{"state", state_of(profile.state)},
          {"source", fmt::format("{}, a {}", profile.path, profile.format.description)},
          {"tiles", tiles_of(summary_report(profile).fields, Value(pauses.fields)["diagnosis"],
                             profile.state != LogState::kComplete)}});
  return members;
}

Value overview_of(const HeapGraph& graph) {
  Value::Object members =
      process_members(graph.process, graph.path, "Dumped after " + format_time(graph.end.time_us));
  append(members, {{"state", {}},
                   {"source", graph.path},
                   {"tiles", Value::List{tile("Live", graph.total_bytes, Unit::kBytes,
                                              objects_of(graph.size()))}}});
  return members;
}

}  // namespace heapbuddy
