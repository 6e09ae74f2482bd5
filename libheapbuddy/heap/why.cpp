#include "libheapbuddy/heap/why.h"

#include <fmt/core.h>

#include <unordered_map>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/heap/heap_report.h"
#include "libheapbuddy/heap/root_paths.h"

namespace heapbuddy {
namespace {

struct Group {
  ClassId type = 0;
  ShapeId shape = PathShapes::kNoPath;
  uint64_t objects = 0;
  uint64_t bytes = 0;
  uint64_t recorded_objects = 0;
  double recorded_age = 0;
  std::vector<StackId> sites;  // of each object
};

const char* name_of(const RootPlace* root) {
  constexpr std::array kNames = {"static",  "thread_static", "gc_handle",       "pinned_gc_handle",
                                 "runtime", "stack",         "finalizer_queue", "ephemeron"};
  static_assert(kNames.size() == static_cast<size_t>(RootKind::kLast) + 1);
  return root == nullptr ? "none" : kNames[static_cast<size_t>(root->kind)];
}

std::vector<bool> classes_named(const HeapGraph& graph, const std::string& wanted) {
  const TextSearch search(wanted);
  const auto closeness = [&](const std::string& name) {
    if (name == wanted) return 3;
    if (short_name(name) == wanted || name.ends_with("." + wanted)) return 2;
    return search.is_in(name) ? 1 : 0;
  };
  std::vector<int> scores;
  for (const HeapClass& one : graph.classes) scores.push_back(closeness(one.name));
  // A type that the run allocated is meant even when none of it is left, and its arrays are not.
  int best = 1;
  for (TypeId type = 0; type < graph.symbols.type_count(); ++type) {
    best = std::max(best, closeness(graph.symbols.type_name(type)));
  }
  for (const HeapObject& object : graph.objects) best = std::max(best, scores[object.class_id]);
  std::vector<bool> chosen;
  for (const int score : scores) chosen.push_back(score >= best);
  return chosen;
}

std::vector<Group> groups_of(const HeapGraph& graph, RootPaths& paths, const std::string& wanted,
                             const Charging& charging) {
  const std::vector<bool> chosen = classes_named(graph, wanted);
  const ObjectSites sites(graph, charging);
  std::unordered_map<uint64_t, size_t> indices;
  std::vector<Group> groups;
  for (ObjectId id = 0; id < graph.size(); ++id) {
    const HeapObject& object = graph.objects[id];
    if (!chosen[object.class_id]) continue;
    const ClassId type = graph.class_of(id).type;
    const ShapeId shape = paths.shape_of(id);
    const auto [entry, is_new] = indices.try_emplace(uint64_t{type} << 32 | shape, groups.size());
    if (is_new) groups.push_back({type, shape, 0, 0, 0, 0, {}});
    Group& group = groups[entry->second];
    ++group.objects;
    group.bytes += object.bytes();
    group.sites.push_back(sites.of(id));
    if (object.context == kNoContext) continue;
    ++group.recorded_objects;
    group.recorded_age += static_cast<double>(graph.end.collection + 1 - object.birth_epoch);
  }
  std::sort(groups.begin(), groups.end(), [](const Group& one, const Group& other) {
    return std::tie(other.bytes, other.objects, one.type, one.shape) <
           std::tie(one.bytes, one.objects, other.type, other.shape);
  });
  return groups;
}

struct SiteCount {
  StackId stack;
  uint32_t objects;
};

// The commonest first, and the unrecorded last.
std::vector<SiteCount> count_sites(std::vector<StackId> stacks) {
  std::sort(stacks.begin(), stacks.end());
  std::vector<SiteCount> sites;
  for (const StackId stack : stacks) {
    if (sites.empty() || sites.back().stack != stack) sites.push_back({stack, 0});
    ++sites.back().objects;
  }
  std::stable_sort(sites.begin(), sites.end(), [](const SiteCount& one, const SiteCount& other) {
    return one.stack != kNoSite && (other.stack == kNoSite || one.objects > other.objects);
  });
  return sites;
}

Value::Object members_of(const HeapGraph& graph, const PathShapes& shapes, const Group& group) {
  std::vector<SiteCount> sites = count_sites(group.sites);
  const RootPlace* const root = shapes.root_of(group.shape);
  const std::vector<std::string> steps = shapes.steps_of(group.shape);
  Value::Object members{
      {"type", graph.classes[group.type].name},
      {"objects", group.objects},
      {"bytes", group.bytes},
      {"average_age", group.recorded_objects == 0
                          ? Value()
                          : group.recorded_age / static_cast<double>(group.recorded_objects)},
      {"root", root != nullptr ? root->text : steps.front()},
      {"root_kind", name_of(root)},
      {"conservative", root != nullptr && root->kind == RootKind::kStack},
      {"path", shapes.text_of(group.shape)},
      {"steps", Value::List(steps.begin(), steps.end())}};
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

Report why_report(const HeapGraph& graph, const std::string& type, size_t limit,
                  const Charging& charging) {
  const auto paths = std::make_shared<RootPaths>(graph);
  std::vector<Group> groups = groups_of(graph, *paths, type, charging);
  uint64_t objects = 0;
  uint64_t bytes = 0;
  uint64_t stray_objects = 0;
  for (const Group& group : groups) {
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
  report.table = make_table({{"type", "Type", Unit::kText},
                             {"objects", "#", Unit::kCount},
                             {"bytes", "Bytes", Unit::kBytes},
                             {"average_age", "AvAge", Unit::kDecimal},
                             {"root", "Root", Unit::kText},
                             {"path", "Path", Unit::kText},
                             {"frames", "", Unit::kFrames}},
                            "path", std::move(groups), limit, [&graph, paths](const Group& group) {
                              return members_of(graph, paths->shapes(), group);
                            });
  return report;
}

}  // namespace heapbuddy
