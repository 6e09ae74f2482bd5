#include "libheapbuddy/report/run/graph.h"

#include <fmt/format.h>

#include <map>
#include <optional>
#include <string>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/report/run/memory.h"
#include "libheapbuddy/report/run_fields.h"

namespace heapbuddy {

namespace {

Value::List mark_rows(const Profile& profile) {
  Value::List rows;
  for (const Mark& mark : profile.marks) {
    rows.emplace_back(
        Value::Object{{"name", mark.name}, {"time_ms", milliseconds_of_us(mark.time_us)}});
  }
  return rows;
}

// Where the parts of RSS were measured, their figures say more.
std::string describe_outside(const Profile& profile, const ProcessGrowth& growth) {
  if (profile.format.is_mlpd) {
    return fmt::format(
        "RSS rose by {}, and the managed heap by {}. The rest is native memory, which includes the "
        "log profiler's buffers.",
        format_bytes(growth.rss_bytes), format_bytes(growth.heap_bytes));
  }
  const std::string parts = memory_reading(profile).is_null() ? "" : memory_report(profile).heading;
  if (profile.resources.is_recorded) return parts;
  return fmt::format(
      "The growth is outside the managed heap. {}{}Record with native=on to trace it.", parts,
      parts.empty() ? "" : " ");
}

}  // namespace

Value::Object point_members(const Profile& profile, const GraphPoint& point, size_t index) {
  const Collection* collection = point.collection;
  const Value mark = point.is_peak        ? "peak"
                     : point.is_requested ? "requested"
                     : point.is_detailed  ? "detailed"
                                          : Value();
  return {{"snapshot", index},
          {"time_ms", milliseconds_of_us(point.time_us)},
          {"allocated_bytes",
           profile.format.has_contexts ? if_allocations(profile, point.allocated_bytes) : Value()},
          {"gc", collection != nullptr ? Value(collection->number) : Value()},
          {"kind", collection != nullptr ? kind_value(profile, *collection) : Value()},
          {"mark", mark},
          {"detailed", point.is_detailed},
          {"peak", point.is_peak},
          {"requested", point.is_requested}};
}

Report graph_report(const Profile& profile, std::vector<GraphPoint> points) {
  Report report = start_report(profile);
  const std::optional<ProcessGrowth> growth = process_growth(profile);
  const Collection* peak = profile.peak_collection();
  append(
      report.fields,
      {{"command_line", unless_empty(profile.process.command_line)},
       {"peak_gc", peak != nullptr ? Value(peak->number) : Value()},
       {"peak_live_bytes", peak != nullptr ? Value(peak->after.live_bytes) : Value()},
       {"peak_includes_garbage",
        peak != nullptr ? Value(!profile.format.has_kinds || !peak->leaves_no_garbage()) : Value()},
       {"rss_growth_bytes", growth ? Value(growth->rss_bytes) : Value()},
       {"outside_heap_bytes", growth ? Value(growth->outside_bytes) : Value()},
       {"growth_outside_heap", growth ? Value(growth->is_mostly_outside()) : Value()},
       {"memory_parts", memory_rows(profile)},
       {"marks", mark_rows(profile)}});
  if (growth && growth->is_mostly_outside()) {
    report.heading = describe_outside(profile, *growth);
  }
  Table table;
  table.columns = {{"snapshot", ""},
                   {"time_ms", "Time", Unit::kMilliseconds},
                   {"allocated_bytes", ""},
                   {"gc", "GC", Unit::kPlain},
                   {"kind", "Kind", Unit::kPlain, 1},
                   {"mark", "Mark", Unit::kText},
                   {"live_bytes", "Live", Unit::kBytes},
                   {"new_bytes", ""},
                   {"overhead_bytes", "Overhead", Unit::kBytes},
                   {"heap_bytes", ""},
                   {"stack_bytes", "Stacks", Unit::kBytes},
                   {"rss_bytes", "RSS", Unit::kBytes},
                   {"profiler_bytes", ""}};
  table.noun = "snapshot";
  table.size = points.size();
  table.row = [&profile, all = std::move(points)](size_t index) {
    const GraphPoint& point = all[index];
    Value::Object row = point_members(profile, point, index);
    append(row, {{"live_bytes", point.live_bytes},
                 {"new_bytes", point.new_bytes},
                 {"overhead_bytes", point.knows_overhead ? point.overhead_bytes : Value()},
                 {"heap_bytes", point.known_heap_bytes()},
                 {"stack_bytes", point.stack_bytes},
                 {"rss_bytes", point.rss_bytes},
                 {"profiler_bytes", point.profiler_bytes}});
    return Value(std::move(row));
  };
  report.table = std::move(table);
  return report;
}

Report type_graph_report(const Profile& profile, std::vector<GraphPoint> points,
                         TypeSeries series) {
  Report report = start_report(profile);
  Table table;
  table.columns = {{"snapshot", ""}, {"time_ms", ""}, {"allocated_bytes", ""},
                   {"gc", ""},       {"kind", ""},    {"mark", ""}};
  Value::List types;
  std::vector<std::string> keys;
  std::map<std::string, size_t> uses;
  for (const TypeSeries::Line& line : series.lines) {
    const std::string& name = profile.symbols.type_name(line.type);
    // Types of different assemblies or domains can share a name.
    const size_t use = ++uses[name];
    keys.push_back(use == 1 ? name : name + " #" + std::to_string(use));
    types.emplace_back(keys.back());
    table.columns.push_back({"live_bytes." + keys.back(), ""});
  }
  table.columns.push_back({"other_bytes", ""});
  const std::string& command_line = profile.process.command_line;
  append(report.fields,
         {{"command_line", unless_empty(command_line)}, {"types", std::move(types)}});
  table.noun = "snapshot";
  table.size = points.size();
  table.row = [&profile, all = std::move(points), series = std::move(series), keys](size_t index) {
    Value::Object by_type;
    for (size_t rank = 0; rank < keys.size(); ++rank) {
      by_type.push_back({keys[rank], series.lines[rank].live_bytes[index]});
    }
    Value::Object row = point_members(profile, all[index], index);
    append(row, {{"live_bytes", std::move(by_type)}, {"other_bytes", series.other_bytes[index]}});
    return Value(std::move(row));
  };
  report.table = std::move(table);
  return report;
}

}  // namespace heapbuddy
