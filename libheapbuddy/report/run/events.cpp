#include "libheapbuddy/report/run/events.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/report/run_fields.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {
namespace {

enum Kind : uint8_t { kStart, kAllocation, kCollection, kPhases, kResize, kDump, kNotice, kExit };

constexpr std::array<EventKindName, 8> kKinds = {{{"start", "init"},
                                                  {"allocation", "alloc"},
                                                  {"collection", "gc"},
                                                  {"phases", "phase"},
                                                  {"resize", "heap"},
                                                  {"dump", "snapshot"},
                                                  {"notice", "warning"},
                                                  {"exit", "end"}}};

struct Event {
  Kind kind = kStart;
  uint64_t time_us = 0;
  size_t index = 0;  // in the Profile's list of that kind; of the last, if there are several
  uint64_t count = 1;
  uint64_t bytes = 0;  // allocated, or freed
  uint64_t pause_ns = 0;
};

std::vector<Event> all_events(const Profile& profile) {
  std::vector<Event> events = {{}};
  Usage counted;
  uint64_t resumed_us = 0;
  const auto add_allocations = [&](const Usage& usage) {
    if (usage.allocated_objects <= counted.allocated_objects) return;
    events.push_back({kAllocation, resumed_us, 0,
                      usage.allocated_objects - counted.allocated_objects,
                      usage.allocated_bytes - counted.allocated_bytes});
    counted = usage;
  };
  for (size_t i = 0; i < profile.collections.size(); ++i) {
    const Collection& one = profile.collections[i];
    add_allocations(one.after);
    // Rounding must not put a collection before the end of the one that shares its pause.
    const uint64_t time_us = std::max(one.time_us, resumed_us);
    events.push_back({kCollection, time_us, i, 1, one.freed_bytes, one.pause_ns});
    if (std::any_of(one.phases_ns.begin(), one.phases_ns.end(),
                    [](const auto& phase) { return phase.has_value(); })) {
      events.push_back({kPhases, time_us, i});
    }
    resumed_us = time_us + one.pause_ns / 1000;
  }
  add_allocations(profile.usage);

  const auto add_each = [&](Kind kind, const auto& records) {
    for (size_t i = 0; i < records.size(); ++i) events.push_back({kind, records[i].time_us, i});
  };
  add_each(kResize, profile.resizes);
  add_each(kDump, profile.dumps);
  add_each(kNotice, profile.notices);
  std::stable_sort(events.begin(), events.end(), [](const Event& one, const Event& other) {
    return one.time_us < other.time_us;
  });
  events.push_back({kExit, profile.time_us});
  return events;
}

bool repeats(const Profile& profile, const Event& earlier, const Event& event) {
  if (earlier.kind != event.kind) return false;
  if (event.kind != kCollection) return event.kind == kAllocation || event.kind == kResize;
  const CollectionEntry& one = profile.collections[earlier.index];
  const CollectionEntry& other = profile.collections[event.index];
  return one.kind == other.kind && one.reason == other.reason;
}

std::vector<Event> condensed_events(const Profile& profile, const std::vector<bool>& wanted) {
  std::vector<Event> events;
  for (const Event& event : all_events(profile)) {
    if (!wanted[event.kind]) continue;
    if (events.empty() || !repeats(profile, events.back(), event)) {
      events.push_back(event);
      continue;
    }
    events.back().index = event.index;
    events.back().count += event.count;
    events.back().bytes += event.bytes;
    events.back().pause_ns += event.pause_ns;
  }
  return events;
}

std::string times(const Event& event) {
  return event.count == 1 ? "" : ", " + count_of(event.count, "time");
}

Value::Object collection_details(const Profile& profile, const Event& event) {
  const CollectionEntry& last = profile.collections[event.index];
  const uint64_t first = profile.collections[event.index + 1 - event.count].number;
  const Value kind = kind_value(profile, last);
  const Value pause = profile.format.has_pauses ? milliseconds_of_ns(event.pause_ns) : Value();
  std::string text = event.count == 1 ? fmt::format("collection {}", first)
                                      : fmt::format("collections {} to {}", first, last.number);
  if (!kind.is_null()) text += ", " + kind.text();
  if (!last.reason.empty()) text += " (" + last.reason + ")";
  text += times(event) + ": freed " + format_bytes(event.bytes);
  if (!pause.is_null()) text += " in " + format_milliseconds(pause.number());
  return {{"text", text},      {"gc", first},
          {"kind", kind},      {"reason", unless_empty(last.reason)},
          {"pause_ms", pause}, {"freed_bytes", event.bytes}};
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

Value::Object details_of(const Profile& profile, const Event& event) {
  switch (event.kind) {
    case kStart: {
      const std::string& command = profile.process.command_line;
      return {{"text", command.empty() ? "start" : "start: " + command}};
    }
    case kAllocation:
      return {{"text", "allocation" + times(event) + ": " + format_bytes(event.bytes)},
              {"allocated_bytes", event.bytes}};
    case kCollection: return collection_details(profile, event);
    case kPhases: return phase_details(profile.collections[event.index]);
    case kResize: {
      const uint64_t bytes = profile.resizes[event.index].heap_bytes;
      return {{"text", "resize" + times(event) + ": the heap is now " + format_bytes(bytes)},
              {"heap_bytes", bytes}};
    }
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
  uint64_t pause_ns = 0;
  for (const Collection& collection : profile.collections) pause_ns += collection.pause_ns;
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
  require_contexts(profile, "events");
  Report report = start_report(profile);
  append(report.fields, totals_of(profile));
  std::vector<Column> columns;
  for (const char* key : {"time_ms", "event", "count", "gc", "allocated_bytes", "freed_bytes",
                          "pause_ms", "heap_bytes", "text"}) {
    columns.push_back({key, ""});
  }
  report.table = make_table(std::move(columns), "event", condensed_events(profile, wanted), limit,
                            [&](const Event& event) {
                              Value::Object row = {{"time_ms", milliseconds_of_us(event.time_us)},
                                                   {"event", kKinds[event.kind].name},
                                                   {"count", event.count}};
                              append(row, details_of(profile, event));
                              return row;
                            });
  return report;
}

}  // namespace heapbuddy
