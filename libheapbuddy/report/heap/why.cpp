#include "libheapbuddy/report/heap/why.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "libheapbuddy/analysis/heap/path_groups.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/report/backtrace_fields.h"
#include "libheapbuddy/report/heap/dump_fields.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {
namespace {

const char* name_of(std::optional<RootKind> kind) {
  constexpr std::array kNames = {"static",  "thread_static", "gc_handle",       "pinned_gc_handle",
                                 "runtime", "stack",         "finalizer_queue", "ephemeron"};
  static_assert(kNames.size() == static_cast<size_t>(RootKind::kLast) + 1);
  return kind ? kNames[static_cast<size_t>(*kind)] : "none";
}

Value::Object members_of(const HeapGraph& graph, const PathShapes& shapes, const PathGroup& group) {
  std::vector<SiteCount> sites = count_sites(group.sites);
  const RootPlace* const root = shapes.root_of(group.shape);
  const Value age = group.recorded_objects == 0
                        ? Value()
                        : group.recorded_age / static_cast<double>(group.recorded_objects);
  Value::Object members = path_members(graph.classes[group.type].name, {group.objects, group.bytes},
                                       age, shapes.table(), group.shape,
                                       root != nullptr ? std::optional(root->kind) : std::nullopt);
  append(members, site_members(graph, sites.front().stack));
  const size_t site_count = sites.size();
  members.push_back(
      {"sites", Value::lazy_list(site_count, [&graph, all = std::move(sites)](size_t index) {
         Value::Object site{{"objects", all[index].objects}};
         append(site, site_members(graph, all[index].stack));
         return Value(std::move(site));
       })});
  return members;
}

}  // namespace

Value::Object path_members(const std::string& type, Amount amount, const Value& average_age,
                           const ShapeTable& shapes, ShapeId shape,
                           std::optional<RootKind> root_kind) {
  const std::vector<std::string> steps = shapes.steps_of(shape);
  return typed(type, {{"objects", amount.objects},
                      {"bytes", amount.bytes},
                      {"average_age", average_age},
                      {"root", shapes.root_of(shape)},
                      {"root_kind", name_of(root_kind)},
                      {"conservative", root_kind == RootKind::kStack},
                      {"path", shapes.text_of(shape)},
                      {"steps", Value::List(steps.begin(), steps.end())}});
}

std::vector<Column> why_columns() {
  return {{"type", "Type", Unit::kText},    {"objects", "#", Unit::kCount},
          {"bytes", "Bytes", Unit::kBytes}, {"average_age", "AvAge", Unit::kDecimal},
          {"root", "Root", Unit::kText},    {"path", "Path", Unit::kText},
          {"frames", "", Unit::kFrames}};
}

Report why_report(const HeapGraph& graph, const std::string& type, size_t limit,
                  const Charging& charging) {
  const auto paths = std::make_shared<RootPaths>(graph);
  std::vector<PathGroup> groups = group_by_path(graph, *paths, type, charging);
  uint64_t objects = 0;
  uint64_t bytes = 0;
  uint64_t stray_objects = 0;
  for (const PathGroup& group : groups) {
    objects += group.objects;
    bytes += group.bytes;
    if (group.shape == PathShapes::kNoPath) stray_objects += group.objects;
  }
  if (limit < groups.size()) {
    limit = std::stable_partition(groups.begin() + static_cast<ptrdiff_t>(limit), groups.end(),
                                  [](auto& group) { return group.shape == PathShapes::kNoPath; }) -
            groups.begin();
  }

  Report report = start_heap_report(graph);
  append(report.fields,
         {{"objects", objects}, {"bytes", bytes}, {"no_path_objects", stray_objects}});
  report.heading = objects == 0
                       ? fmt::format("No object in {} is a '{}'.", describe_dump(graph), type)
                       : fmt::format("What holds '{}' in {}: {}, {}.", type, describe_dump(graph),
                                     count_of(objects, "object"), format_bytes(bytes));
  report.table = make_table(why_columns(), "path", std::move(groups), limit,
                            [&graph, paths](const PathGroup& group) {
                              return members_of(graph, paths->shapes(), group);
                            });
  return report;
}

}  // namespace heapbuddy
