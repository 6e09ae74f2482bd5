#include "libheapbuddy/analysis/heap/path_groups.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "libheapbuddy/analysis/heap/object_choice.h"
#include "libheapbuddy/analysis/heap/object_sites.h"
#include "libheapbuddy/analysis/heap/root_paths.h"
#include "libheapbuddy/base/text.h"

namespace heapbuddy {

std::vector<PathGroup> group_by_path(const HeapGraph& graph, RootPaths& paths,
                                     const std::string& wanted, const Charging& charging) {
  const ObjectChoice chosen(graph, wanted);
  const ObjectSites sites(graph, charging);
  std::unordered_map<uint64_t, size_t> indices;
  std::vector<PathGroup> groups;
  for (ObjectId id = 0; id < graph.size(); ++id) {
    const HeapObject& object = graph.objects[id];
    if (!chosen.has(id)) continue;
    const ClassId type = graph.class_of(id).type;
    const ShapeId shape = paths.shape_of(id);
    const auto [entry, is_new] = indices.try_emplace(uint64_t{type} << 32 | shape, groups.size());
    if (is_new) groups.push_back({type, shape, 0, 0, 0, 0, {}});
    PathGroup& group = groups[entry->second];
    ++group.objects;
    group.bytes += object.bytes();
    group.sites.push_back(sites.of(id));
    if (object.context == kNoContext) continue;
    ++group.recorded_objects;
    group.recorded_age += static_cast<double>(graph.end.collection + 1 - object.birth_epoch);
  }
  std::sort(groups.begin(), groups.end(), [](const PathGroup& one, const PathGroup& other) {
    return std::tie(other.bytes, other.objects, one.type, one.shape) <
           std::tie(one.bytes, one.objects, other.type, other.shape);
  });
  return groups;
}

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

}  // namespace heapbuddy
