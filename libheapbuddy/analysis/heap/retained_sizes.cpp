#include "libheapbuddy/analysis/heap/retained_sizes.h"

#include <unordered_map>

#include "libheapbuddy/analysis/heap/object_sites.h"

namespace heapbuddy {

std::vector<RetainedSize> retained_of_types(const HeapGraph& graph, const Dominators& dominators) {
  std::vector<RetainedSize> rows(graph.classes.size());
  for (ClassId type = 0; type < rows.size(); ++type) rows[type].type = type;
  for (uint32_t position = 1; position < dominators.nodes.size(); ++position) {
    rows[type_at(graph, dominators, position)].add(graph, dominators, position);
  }
  return rows;
}

std::vector<RetainedSize> retained_of_sites(const HeapGraph& graph, const Dominators& dominators,
                                            const Charging& charging) {
  const ObjectSites sites(graph, charging);
  std::unordered_map<uint64_t, size_t> indices;
  std::vector<RetainedSize> rows;
  for (uint32_t position = 1; position < dominators.nodes.size(); ++position) {
    const ClassId type = type_at(graph, dominators, position);
    const StackId stack = sites.of(dominators.nodes[position].object);
    const auto [entry, is_new] = indices.try_emplace(uint64_t{type} << 32 | stack, rows.size());
    if (is_new) rows.push_back({type, stack});
    rows[entry->second].add(graph, dominators, position);
  }
  return rows;
}

}  // namespace heapbuddy
