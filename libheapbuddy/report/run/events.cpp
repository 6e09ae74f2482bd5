#include "libheapbuddy/report/run/events.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <utility>

#include "libheapbuddy/analysis/run/run_events.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/report/run_fields.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {
namespace {

using enum RunEvent::Kind;

// By RunEvent::Kind.
constexpr std::array<EventKindName, 8> kKinds = {{{"start", "init"},
                                                  {"allocation", "alloc"},
                                                  {"collection", "gc"},
                                                  {"phases", "phase"},
                                                  {"resize", "heap"},
                                                  {"dump", "snapshot"},
                                                  {"notice", "warning"},
                                                  {"exit", "end"}}};

std::string times(const RunEvent& event) {
  return event.count == 1 ? "" : ", " + count_of(event.count, "time");
}

Value::Object collection_details(const Profile& profile, const RunEvent& event) {
  const CollectionEntry& last = event.collection;
  const uint64_t first = last.number + 1 - event.count;
  const Value kind = kind_value(profile, last);
  const Value pause = profile.format.has_pauses ? milliseconds_of_ns(event.pause_ns) : Value();
  std::string text = event.count == 1 ? fmt::format("collection {}", first)
                                      : fmt::format("collections {} to {}", first, last.number);
  if (!kind.is_null()) text += ", " + kind.text();
  if (!last.reason.empty()) text += " (" + last.reason + ")";
  const bool has_deaths = profile.has_deaths_at(last);
  text += times(event) + (has_deaths ? ": freed " + format_bytes(event.bytes) : ":");
  if (!pause.is_null()) text += " in " + format_milliseconds(pause.number());
  return {{"text", text},      {"gc", first},
          {"kind", kind},      {"reason", unless_empty(last.reason)},
          {"pause_ms", pause}, {"freed_bytes", has_deaths ? event.bytes : Value()}};
}

Value::Object phase_details(const Collection& collection) {
  std::string text;
  Value::Object phases;
  for (size_t phase = 0; phase < kPhaseNames.size(); ++phase) {
    const std::optional<uint64_t> nanoseconds = collection.phases_ns[phase];
    phases.push_back(
        {kPhaseNames[phase], nanoseconds ? milliseconds_of_ns(*nanoseconds) : Value()});
    if (!nanoseconds) continue;
    text += fmt::format("{} {} {:.2f}", text.empty() ? "phases in ms:" : ",", kPhaseNames[phase],
                        milliseconds_of_ns(*nanoseconds));
  }
  return {{"text", text}, {"gc", collection.number}, {"phases_ms", std::move(phases)}};
}

Value::Object details_of(const Profile& profile, const RunEvent& event) {
  switch (event.kind) {
    case kStart: {
      const std::string& command = profile.process.command_line;
      return {{"text", command.empty() ? "start" : "start: " + command}};
    }
    case kAllocation:
      return {{"text", "allocation" + times(event) + ": " + format_bytes(event.bytes)},
              {"allocated_bytes", event.bytes}};
    case kCollection: return collection_details(profile, event);
    case kPhases: return phase_details(event.collection);
    case kResize:
      return {{"text", "resize" + times(event) + ": the heap is now " + format_bytes(event.bytes)},
              {"heap_bytes", event.bytes}};
    case kDump: {
      const Dump& dump = profile.dumps[event.index];
      return {{"text", fmt::format("dump {} ({}): {}", dump.number, dump.trigger,
                                   format_bytes(dump.file_bytes))},
              {"gc", dump.collection},
              {"dump", dump.number}};
    }
    case kNotice: return {{"text", "notice: " + profile.notices[event.index].text}};
    case kExit: break;
  }
  if (profile.state == LogState::kComplete) return {{"text", "exit"}};
  return {{"text", fmt::format("the log ends ({})", name_of(profile.state))}};
}

Value::Object totals_of(const Profile& profile) {
  const uint64_t pause_ns = profile.totals.pause_ns[0] + profile.totals.pause_ns[1];
  const Progress latest = profile.progress.empty() ? Progress{} : profile.progress.back();
  Value hook_ms;
  if (latest.timed_hooks > 0) {
    hook_ms = milliseconds_of_ns(latest.timed_hook_ns) / static_cast<double>(latest.timed_hooks) *
              static_cast<double>(profile.usage.allocated_objects);
  }
  return {{"allocations", profile.usage.allocated_objects},
          {"allocation_hook_ms", hook_ms},
          {"timed_allocations", latest.timed_hooks},
          {"collections", profile.epoch},
          {"collection_ms", profile.format.has_pauses ? milliseconds_of_ns(pause_ns) : Value()}};
}

}  // namespace

std::vector<bool> parse_event_kinds(std::span<const EventKindName> kinds, const std::string& list) {
  std::vector<bool> wanted(kinds.size(), list.empty());
  for (size_t start = 0; start < list.size();) {
    const size_t end = std::min(list.find_first_of(",+", start), list.size());
    const std::string word = ascii_lower(list.substr(start, end - start));
    const auto is = [&](std::string_view name) {
      return word == name || word == std::string(name) + "s";
    };
    const auto found = std::find_if(kinds.begin(), kinds.end(), [&](const EventKindName& kind) {
      return is(kind.name) || is(kind.alias);
    });
    if (found == kinds.end()) {
      std::string names;
      for (const EventKindName& kind : kinds) names.append(names.empty() ? "" : ", ") += kind.name;
      throw Error(fmt::format("--only: '{}' is not one of {}", word, names));
    }
    wanted[found - kinds.begin()] = true;
    start = end + 1;
  }
  return wanted;
}

Report events_report(const Profile& profile, const std::string& only, size_t limit) {
  const std::vector<bool> wanted = parse_event_kinds(kKinds, only);
  require_live_by_backtrace(profile, "events");
  Report report = start_report(profile);
  append(report.fields, totals_of(profile));
  std::vector<Column> columns;
  for (const char* key : {"time_ms", "event", "count", "gc", "allocated_bytes", "freed_bytes",
                          "pause_ms", "heap_bytes", "text"}) {
    columns.push_back({key, ""});
  }
  const auto start = [&profile, wanted] {
    return std::make_unique<RunEventCursor>(profile, wanted);
  };
  size_t count = 0;
  for (const auto cursor = start(); cursor->next();) ++count;
  report.table =
      stream_table(std::move(columns), "event", count, limit, start, [&](const RunEvent& event) {
        Value::Object row = {{"time_ms", milliseconds_of_us(event.time_us)},
                             {"event", kKinds[event.kind].name},
                             {"count", event.count}};
        append(row, details_of(profile, event));
        return row;
      });
  return report;
}

}  // namespace heapbuddy
