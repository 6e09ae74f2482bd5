#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/cli/reporting.h"
#include "analyzer/terminal/chart.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/analysis/run/memory_parts.h"
#include "libheapbuddy/analysis/run/type_series.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/report/heap/holder_series.h"
#include "libheapbuddy/report/run/graph.h"
#include "libheapbuddy/report/run/memory.h"

namespace heapbuddy {
namespace {

constexpr size_t kMainHeight = 12;
constexpr size_t kRssHeight = 4;
constexpr size_t kStackHeight = 2;
constexpr size_t kDefaultTypes = 6;
constexpr std::string_view kTypeSymbols = "#*o+x=%&@~abcdefghijkmnpqrstuvwyz";

Axis parse_axis(std::string_view what, std::string_view text) {
  const std::string word = ascii_lower(text);
  if (word == "time") return Axis::kTime;
  if (word == "bytes" || word == "allocated") return Axis::kBytesAllocated;
  throw Error(fmt::format("{}: '{}' is not time or bytes", what, text));
}

template <class Measure>
Chart::Layer layer_of(char symbol, const std::vector<GraphPoint>& points, Measure measure) {
  Chart::Layer layer{symbol, {}};
  for (const GraphPoint& point : points) {
    layer.bytes.push_back(std::optional<uint64_t>(point.*measure).value_or(0));
  }
  return layer;
}

void write_command(Page& page, const Profile& profile) {
  if (profile.process.command_line.empty()) return;
  page.line("Command: " + profile.process.command_line);
  page.line();
}

void write_memory_charts(Page& page, const std::vector<GraphPoint>& points, Axis axis) {
  const Chart chart(page, points, axis);
  page.paragraph("Managed heap:  # live  : allocated since the last collection  . overhead");
  chart.write_layers({layer_of('#', points, &GraphPoint::live_bytes),
                      layer_of(':', points, &GraphPoint::new_bytes),
                      layer_of('.', points, &GraphPoint::overhead_bytes)},
                     kMainHeight);
  if (std::any_of(points.begin(), points.end(), [](auto& one) { return one.rss_bytes; })) {
    page.line("RSS");
    chart.write_layers({layer_of('=', points, &GraphPoint::rss_bytes)}, kRssHeight);
  }
  if (std::any_of(points.begin(), points.end(), [](auto& one) { return one.stack_bytes; })) {
    page.line("Stacks");
    chart.write_layers({layer_of('s', points, &GraphPoint::stack_bytes)}, kStackHeight);
  }
  chart.write_axis();
}

// The marked points and the last, or all.
void write_points(Page& page, Table table, bool all) {
  std::vector<Value::Object> rows;
  for (size_t index = 0; index < table.size; ++index) {
    const Value row = table.row(index);
    const bool is_last = index + 1 == table.size;
    if (!all && !is_last && row["mark"].is_null()) continue;
    Value::Object& members = rows.emplace_back(row.object());
    std::erase_if(members, [&](const Value::Member& member) {
      return member.key == "mark" ||
             (row["gc"].is_null() && (member.key == "gc" || member.key == "kind"));
    });
    std::string mark = !row["mark"].is_null() ? row["mark"].text() : is_last ? "last" : "";
    if (row["peak"].truth() && row["requested"].truth()) mark = "peak, requested";
    members.push_back({"mark", mark});
  }
  write_table(page, make_table(std::move(table.columns), table.noun, std::move(rows), SIZE_MAX,
                               std::identity()));
}

// Each point shows the latest division of RSS before it.
void write_parts_chart(Page& page, const Profile& profile, const std::vector<GraphPoint>& points,
                       Axis axis) {
  const Value rows = memory_rows(profile);
  if (rows.is_null()) return;
  const std::vector<MemoryParts> moments = memory_over_time(profile);
  std::vector<Chart::Layer> layers;
  std::vector<Value::Object> legend;
  for (const Value& row : rows.list()) {
    const bool is_remainder = &row == &rows.list().back();
    Chart::Layer& layer = layers.emplace_back(
        Chart::Layer{is_remainder ? '.' : static_cast<char>('a' + layers.size()), {}});
    auto& [symbol, bytes] = layer;
    for (const GraphPoint& point : points) {
      const auto next = std::ranges::upper_bound(moments, point.time_us, {}, &MemoryParts::time_us);
      const MemoryParts& moment = next == moments.begin() ? *next : *(next - 1);
      bytes.push_back(is_remainder ? moment.unexplained_bytes
                                   : moment.bytes_of(row["part"].text()));
    }
    append(legend.emplace_back(row.object()), {{"symbol", std::string(1, symbol)}});
  }
  const Chart chart(page, points, axis);
  page.line();
  page.line("RSS by part");
  chart.write_layers(layers, kMainHeight);
  chart.write_axis();
  page.line();
  write_table(page, make_table({{"symbol", "Key", Unit::kPlain},
                                {"part", "Part", Unit::kText},
                                {"bytes", "Last", Unit::kBytes},
                                {"growth_bytes", "Growth", Unit::kByteChange}},
                               "part", std::move(legend), SIZE_MAX, std::identity()));
}

void graph_memory(const Invocation& invocation, const Profile& profile,
                  const std::vector<GraphPoint>& points, Axis axis) {
  require_live(profile, "a graph of the heap");
  present(invocation, graph_report(profile, points), [&](Page& page, const Report& report) {
    write_command(page, profile);
    write_memory_charts(page, points, axis);
    write_parts_chart(page, profile, points, axis);
    page.line();
    write_points(page, *report.table, invocation.has("all"));
    if (!profile.marks.empty()) {
      page.line();
      const Table marks =
          make_table({{"time_ms", "Time", Unit::kMilliseconds}, {"name", "Mark", Unit::kText}},
                     "mark", Value(report.fields)["marks"].list(),
                     invocation.has("all") ? SIZE_MAX : kDefaultTextRows, std::identity());
      write_table(page, marks);
      write_skipped(page, marks);
    }
    page.line();
    page.paragraph(count_of(points.size(), "snapshot") +
                   (profile.collections.empty()
                        ? ". Nothing was collected, so there is no peak."
                        : ". After a minor or concurrent collection, live bytes include garbage. "
                          "'heap-buddy tree --gc N' shows who allocated what was live."));
    if (report.heading.empty()) return;
    page.line();
    page.paragraph(report.heading);
  });
}

using NamedLines = std::vector<std::pair<std::string, std::vector<uint64_t>>>;

size_t line_limit(const Invocation& invocation) {
  return invocation.count("limit", 1, kTypeSymbols.size()).value_or(kDefaultTypes);
}

// The chart, and its legend with the names in `column`.
void write_stacked(Page& page, const Chart& chart, const Column& column, const NamedLines& lines,
                   const std::vector<uint64_t>& other_bytes) {
  std::vector<Chart::Layer> layers;
  std::vector<Value::Object> legend;
  const auto add = [&](char symbol, const std::string& name, const std::vector<uint64_t>& bytes) {
    layers.push_back({symbol, bytes});
    legend.push_back({{"symbol", std::string(1, symbol)},
                      {column.key, name},
                      {"most", *std::max_element(bytes.begin(), bytes.end())},
                      {"last", bytes.back()}});
  };
  for (const auto& [name, bytes] : lines) add(kTypeSymbols[layers.size()], name, bytes);
  add('.', "(all others)", other_bytes);
  chart.write_layers(layers, kMainHeight + kRssHeight);
  chart.write_axis();
  page.line();
  write_table(page, make_table({{"symbol", "Key", Unit::kPlain},
                                column,
                                {"most", "Most", Unit::kBytes},
                                {"last", "Last", Unit::kBytes}},
                               column.key, std::move(legend), SIZE_MAX, std::identity()));
}

void write_type_chart(Page& page, const Profile& profile, const std::vector<GraphPoint>& points,
                      const TypeSeries& series, Axis axis) {
  write_command(page, profile);
  if (series.lines.empty()) {
    page.paragraph(profile.collections.empty()
                       ? "Types are counted at collections, and this log has none."
                       : "No such type was live after a collection.");
    return;
  }
  NamedLines lines;
  for (const TypeSeries::Line& line : series.lines) {
    lines.emplace_back(profile.symbols.type_name(line.type), line.live_bytes);
  }
  page.line("Live bytes by type, after each collection (after a minor, old garbage counts)");
  write_stacked(page, Chart(page, points, axis), {"type", "Type", Unit::kText}, lines,
                series.other_bytes);
}

void write_holder_chart(Page& page, const Report& report, Axis axis) {
  const Value fields(report.fields);
  NamedLines lines;
  for (const Value& name : fields["holders"].list()) lines.push_back({name.text(), {0}});
  if (lines.empty()) return page.paragraph("No such holder is in a census.");
  // Nothing is held at the start.
  std::vector<GraphPoint> points(1);
  std::vector<uint64_t> other_bytes(1);
  for (size_t index = 0; index < report.table->size; ++index) {
    const Value row = report.table->row(index);
    GraphPoint& point = points.emplace_back();
    point.time_us = std::llround(row["time_ms"].number() * 1000);
    point.allocated_bytes = row["allocated_bytes"].count();
    for (auto& [name, bytes] : lines) bytes.push_back(row["live_bytes"][name].count());
    other_bytes.push_back(row["other_bytes"].count());
  }
  page.paragraph("Reachable bytes by holder, at each census");
  write_stacked(page, Chart(page, points, axis), {"holder", "Holder", Unit::kText}, lines,
                other_bytes);
}

void graph_holders(const Invocation& invocation, const Profile& profile, Axis axis) {
  present(
      invocation,
      holder_graph_report(profile, line_limit(invocation), invocation.value("match").value_or("")),
      [&](Page& page, const Report& report) {
        write_command(page, profile);
        write_holder_chart(page, report, axis);
      });
}

void graph_types(const Invocation& invocation, const Profile& profile,
                 const std::vector<GraphPoint>& points, Axis axis) {
  if (profile.format.is_mlpd) require_live(profile, "a graph by type");
  const TypeSeries series =
      read_type_series(profile, points, line_limit(invocation),
                       invocation.value("match").value_or(""), ProgressBar("Reading").callback());
  present(invocation, type_graph_report(profile, points, series),
          [&](Page& page, const Report& /*report*/) {
            write_type_chart(page, profile, points, series, axis);
          });
}

int run_graph(const Invocation& invocation) {
  const std::optional<std::string> by = invocation.value("by");
  const bool is_by_holder = by && ascii_lower(*by) == "holder";
  if (by && !is_by_holder && ascii_lower(*by) != "type") {
    throw Error("--by: '" + *by + "' is not 'type' or 'holder'");
  }
  if (!by && (invocation.has("match") || invocation.has("limit"))) {
    throw Error(
        "--match and --limit choose types or holders, so they need --by type or --by holder");
  }
  GraphOptions options;
  options.max = invocation.count("max-snapshots", 2).value_or(options.max);
  options.axis = invocation.parsed("axis", parse_axis).value_or(options.axis);
  const Profile profile = read_profile(invocation, log_path(invocation));
  if (options.axis == Axis::kBytesAllocated) require_allocations(profile, "--axis bytes");
  if (is_by_holder) {
    graph_holders(invocation, profile, options.axis);
    return kExitDone;
  }
  const std::vector<GraphPoint> points = graph_points_of(profile, options);
  (by ? graph_types : graph_memory)(invocation, profile, points, options.axis);
  return kExitDone;
}

const CommandRegistration kGraph({
    .name = "graph",
    .topic = Topic::kOverTime,
    .summary = "a chart of memory over time",
    .operands = "[LOG]",
    .description = "Charts the managed heap, RSS and stack use, and says when the growth is "
                   "outside the managed heap. A long run is thinned, but keeps its first, last, "
                   "peak and requested snapshots.",
    .options = Options{{"by", "type|holder", "chart the largest types or holders instead"},
                       {"limit", "N", "with --by, how many (default 6)"},
                       {"match", "TEXT", "with --by, only those whose name holds TEXT"},
                       {"axis", "time|bytes", "over time (the default) or over bytes allocated"},
                       {"max-snapshots", "N", "thin the run to N snapshots (default 100)"},
                       {"all", nullptr, "list every snapshot, not only the marked ones"},
                       kCsvOption} +
               output_options(),
    .examples = {"graph out.log", "graph out.log --by holder",
                 "graph out.log --by type --axis bytes"},
    .run = run_graph,
});

}  // namespace
}  // namespace heapbuddy
