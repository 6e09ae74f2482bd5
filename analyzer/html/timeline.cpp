#include "analyzer/html/timeline.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "libheapbuddy/analysis/run/pause_tally.h"
#include "libheapbuddy/analysis/run/type_series.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/model/generated_names.h"
#include "libheapbuddy/report/heap/holder_series.h"
#include "libheapbuddy/report/run/graph.h"

namespace heapbuddy {
namespace {

using Collections = std::vector<const Collection*>;

constexpr size_t kBands = 8;  // report.css has a colour for each
constexpr size_t kMaxMarks = 500;

const std::string& reason_for(const Profile& profile, const Collection& collection) {
  return profile.find_collection(collection.number)->reason;
}

// The collection whose type table the point is the first to show, if any.
const Collection* collection_new_in(const Profile& profile, const std::vector<GraphPoint>& graph,
                                    size_t index) {
  const std::optional<uint64_t> gc = graph[index].latest_gc;
  if (!gc || (index > 0 && graph[index - 1].latest_gc == gc)) return nullptr;
  const Collection* collection = profile.find_collection(*gc);
  return collection->deferred || !profile.format.has_live() ? nullptr : collection;
}

// All of them if they are no more than `most`; else the highest ranked in each of that many equal
// stretches of the run.
template <class Rank>
Collections spread(const Profile& profile, const Collections& all, size_t max, Rank rank) {
  if (all.size() <= max) return all;
  const uint64_t stretch_us = profile.time_us / std::max<size_t>(max, 1) + 1;
  Collections kept;
  for (const Collection* next : all) {
    if (kept.empty() || next->time_us / stretch_us > kept.back()->time_us / stretch_us) {
      kept.push_back(next);
    } else if (rank(*next) >= rank(*kept.back())) {
      kept.back() = next;
    }
  }
  return kept;
}

Value::Object size_members(uint64_t time_us, Value heap_bytes, uint64_t rss_bytes) {
  return {{"time_ms", milliseconds_of_us(time_us)},
          {"heap_bytes", std::move(heap_bytes)},
          {"rss_bytes", unless_zero(rss_bytes)}};
}

// A collection's pause, which is of the "aside" kind unless it is the program's own.
Value::Object pause_members(const Profile& profile, const Collection& collection) {
  const std::string& reason = reason_for(profile, collection);
  const bool is_own = is_own_pause(reason);
  return {{"time_ms", milliseconds_of_us(collection.time_us)},
          {"gc", collection.number},
          {"pause_ms", milliseconds_of_ns(collection.pause_ns)},
          {"kind", is_own ? name_of(collection.kind) : "aside"},
          {"label", is_own                     ? std::string(name_of(collection.kind)) + " pause"
                    : is_forced_reason(reason) ? "pause, forced by the profiler"
                                               : "pause at shutdown"}};
}

Value::List live_points(const Profile& profile, const std::vector<GraphPoint>& graph,
                        const TypeSeries& series) {
  Value::List points;
  for (size_t index = 0; index < graph.size(); ++index) {
    const Collection* collection = collection_new_in(profile, graph, index);
    if (collection == nullptr) continue;
    Value::List by_type;
    for (const TypeSeries::Line& line : series.lines) by_type.emplace_back(line.live_bytes[index]);
    const Usage& after = collection->after;
    Value::Object point =
        size_members(collection->time_us, unless_zero(after.heap_bytes), after.rss_bytes);
    append(point,
           {{"gc", collection->number},
            {"moment", "After " + describe_collection(profile, *collection)},
            {"pause", profile.format.has_pauses ? pause_members(profile, *collection) : Value()},
            {"live_bytes", after.live_bytes},
            {"bands", std::move(by_type)}});
    points.emplace_back(std::move(point));
  }
  return points;
}

Value::List pause_points(const Profile& profile, size_t max) {
  Collections all;
  for (const Collection& collection : profile.collections) all.push_back(&collection);
  Value::List points;
  // The program's own pauses come before the others.
  const auto rank = [&](const Collection& one) {
    return std::pair(is_own_pause(reason_for(profile, one)), one.pause_ns);
  };
  for (const Collection* one : spread(profile, all, max, rank)) {
    points.emplace_back(pause_members(profile, *one));
  }
  return points;
}

// "Bus.Tick" for the root "static Shop.Bus.Tick". Other holders have brief names already.
std::string brief_holder(const std::string& holder) {
  constexpr std::string_view kStatic = "static ";
  const size_t field = holder.rfind('.');
  if (!holder.starts_with(kStatic) || field == std::string::npos) return readable_type(holder);
  return brief_type(holder.substr(kStatic.size(), field - kStatic.size())) +
         readable_type(holder.substr(field));
}

// As `graph --by holder` has it; null without a census.
Value stack_by_holder(const Profile& profile) {
  if (profile.censuses.empty()) return {};
  const Report report = holder_graph_report(profile, kBands, "");
  const Value fields(report.fields);
  Value::List names;
  for (const Value& holder : fields["holders"].list()) {
    names.emplace_back(Value::Object{{"name", readable_type(holder.text())},
                                     {"brief", brief_holder(holder.text())}});
  }
  Value::List points;
  for (size_t index = 0; index < report.table->size; ++index) {
    const Value row = report.table->row(index);
    Value::List bands;
    uint64_t total = row["other_bytes"].count();
    for (const auto& [name, bytes] : row["live_bytes"].object()) {
      bands.push_back(bytes);
      total += bytes.count();
    }
    points.emplace_back(Value::Object{{"time_ms", row["time_ms"]},
                                      {"moment", "Holder census"},
                                      {"live_bytes", total},
                                      {"bands", std::move(bands)}});
  }
  return Value::Object{{"names", std::move(names)}, {"points", std::move(points)}};
}

Value::List mark_points(const Profile& profile) {
  const size_t all = profile.marks.size();
  const size_t kept = std::min(all, kMaxMarks);
  Value::List points;
  for (size_t index = 0; index < kept; ++index) {
    const Mark& mark = profile.marks[index * all / kept];
    points.emplace_back(
        Value::Object{{"time_ms", milliseconds_of_us(mark.time_us)}, {"name", mark.name}});
  }
  return points;
}

}  // namespace

PageSection timeline_of(const Profile& profile, const std::vector<GraphPoint>& graph,
                        const PageLimits& limits, const ProgressCallback& report_progress) {
  const TypeSeries series = read_type_series(profile, graph, kBands, {}, report_progress);
  Value::List types;
  for (const TypeSeries::Line& line : series.lines) {
    types.emplace_back(type_names(profile.symbols.type_name(line.type)));
  }
  Value::List process;
  for (const GraphPoint& one : graph) {
    process.emplace_back(
        size_members(one.time_us, one.known_heap_bytes(), one.rss_bytes.value_or(0)));
  }
  Value::List live = live_points(profile, graph, series);

  // With native=on, the verdict and the section on memory say more about what else grew.
  std::vector<std::string> remarks = {
      profile.resources.is_recorded ? "" : graph_report(profile, {}).heading};
  if (live.size() < profile.totals.all_collections()) {
    remarks.push_back(fmt::format("Live bytes are drawn after {} of {}.", format_count(live.size()),
                                  count_of(profile.totals.all_collections(), "collection")));
  }
  if (profile.format.has_pauses && profile.totals.listed > limits.timeline_points) {
    remarks.emplace_back("Of pauses that lie close together, the longest is drawn.");
  }
  if (profile.marks.size() > kMaxMarks) {
    remarks.push_back(
        fmt::format("Of {}, {} are drawn.", count_of(profile.marks.size(), "mark"), kMaxMarks));
  }
  std::erase(remarks, "");
  PageSection part = {"graph"};
  if (!remarks.empty()) part.outline = {{std::move(remarks)}};
  part.members = {
      {"duration_ms", milliseconds_of_us(profile.time_us)},
      {"by_type", Value::Object{{"names", std::move(types)}, {"points", std::move(live)}}},
      {"by_holder", stack_by_holder(profile)},
      {"process", std::move(process)},
      {"marks", mark_points(profile)},
      {"pauses",
       profile.format.has_pauses ? pause_points(profile, limits.timeline_points) : Value()}};
  return part;
}

std::vector<const Collection*> collections_to_detail(const Profile& profile,
                                                     const std::vector<GraphPoint>& graph,
                                                     size_t max) {
  Collections all;
  for (size_t index = 0; index < graph.size(); ++index) {
    if (const Collection* one = collection_new_in(profile, graph, index)) all.push_back(one);
  }
  const Collection* peak = profile.peak_collection();
  return spread(profile, all, max, [&](const Collection& one) {
    return std::pair(&one == peak, one.kind == CollectionKind::kMajor);
  });
}

}  // namespace heapbuddy
