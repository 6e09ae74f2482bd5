#include "libheapbuddy/report/heap/inspect.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "libheapbuddy/analysis/heap/object_choice.h"
#include "libheapbuddy/analysis/heap/root_paths.h"
#include "libheapbuddy/format/age_bands.h"
#include "libheapbuddy/report/backtrace_fields.h"
#include "libheapbuddy/report/heap/dump_fields.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {
namespace {

// When the run had allocated that much, between the collections and readings around it.
double time_us_at(const Profile& profile, double allocated_bytes) {
  std::map<double, double> times = {{0, 0}};
  for (const Collection& one : profile.collections) {
    times.emplace(one.after.allocated_bytes, one.time_us);
  }
  for (const Progress& one : profile.progress) {
    times.emplace(one.usage.allocated_bytes, one.time_us);
  }
  const auto next = times.upper_bound(allocated_bytes);
  const auto [bytes, time_us] = *std::prev(next);
  return next == times.end()
             ? time_us
             : std::lerp(time_us, next->second, (allocated_bytes - bytes) / (next->first - bytes));
}

// An estimate, from the object's age band.
Value age_in_seconds(const HeapGraph& graph, const Profile* profile, const HeapObject& object) {
  const CollectionEntry* const collection =
      profile != nullptr ? profile->find_collection(graph.end.collection) : nullptr;
  if (collection == nullptr || !graph.has_age_bands || object.context == kNoContext) return {};
  const double share = (kAgeBandEdges[object.age_band] + kAgeBandEdges[object.age_band + 1]) / 2;
  return std::max(0.0, static_cast<double>(collection->time_us) -
                           time_us_at(*profile, share * static_cast<double>(
                                                            collection->after.allocated_bytes))) /
         1e6;
}

}  // namespace

Report inspect_report(const HeapGraph& graph, const Dominators& dominators, const Profile* profile,
                      const std::string& wanted, size_t limit, ObjectValues::Limits limits) {
  const ObjectChoice choice(graph, wanted);
  std::vector<Dominators::Node> nodes;
  std::copy_if(dominators.nodes.begin() + 1, dominators.nodes.end(), std::back_inserter(nodes),
               [&](const Dominators::Node& node) { return choice.has(node.object); });
  const size_t count = nodes.size();
  const auto shown = nodes.begin() + static_cast<ptrdiff_t>(std::min(limit, count));
  std::ranges::partial_sort(nodes, shown, {}, [](const Dominators::Node& node) {
    return std::pair(~node.retained_bytes, node.object);
  });
  nodes.erase(shown, nodes.end());
  std::vector<ObjectId> objects;
  for (const Dominators::Node& node : nodes) objects.push_back(node.object);

  Report report = start_heap_report(graph);
  if (const std::string note = contents_caveat(graph); !note.empty()) report.notes.push_back(note);
  report.fields.push_back({"objects", count});
  report.heading =
      count == 0
          ? fmt::format("No object in {} has a type like '{}'.", describe_dump(graph), wanted)
          : fmt::format("'{}' in {}: {}.", wanted, describe_dump(graph), count_of(count, "object"));
  const auto values = std::make_shared<const ObjectValues>(graph, objects, limits);
  const auto paths = std::make_shared<RootPaths>(graph);
  report.table = make_table(
      {{"id", ""}, {"type", ""}, {"retained_bytes", ""}, {"held_by", ""}}, "object",
      std::move(nodes), SIZE_MAX, [&graph, profile, values, paths](const Dominators::Node& node) {
        const HeapObject& object = graph.objects[node.object];
        Value::Object row = {{"id", node.object}};
        append(row, typed(graph.class_of(node.object).name,
                          {{"bytes", object.bytes()},
                           {"retained_bytes", node.retained_bytes},
                           {"held_by", paths->shapes().text_of(paths->shape_of(node.object))},
                           {"age", object.context != kNoContext
                                       ? Value(excess(graph.end.collection + 1, object.birth_epoch))
                                       : Value()},
                           {"age_seconds", age_in_seconds(graph, profile, object)},
                           {"fields", values->fields_of(node.object)}}));
        append(row, site_members(graph, graph.stack_of(node.object)));
        return row;
      });
  report.table->skipped = count - report.table->size;
  return report;
}

}  // namespace heapbuddy
