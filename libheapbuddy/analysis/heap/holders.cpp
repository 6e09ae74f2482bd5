#include "libheapbuddy/analysis/heap/holders.h"

#include "libheapbuddy/analysis/heap/root_paths.h"

namespace heapbuddy {

std::vector<std::optional<std::string>> find_holders(
    const HeapGraph& graph, const std::vector<std::vector<ContextId>>& context_sets) {
  std::vector<std::vector<uint32_t>> sets_of_context(graph.symbols.context_count());
  for (uint32_t set = 0; set < context_sets.size(); ++set) {
    for (const ContextId context : context_sets[set]) {
      if (context < sets_of_context.size()) sets_of_context[context].push_back(set);
    }
  }
  RootPaths paths(graph);
  std::vector<ShapeTally> tallies(context_sets.size());
  for (ObjectId object = 0; object < graph.size(); ++object) {
    const ContextId context = graph.objects[object].context;
    if (context == kNoContext) continue;
    for (const uint32_t set : sets_of_context[context]) tallies[set].add(paths.shape_of(object));
  }

  std::vector<std::optional<std::string>> holders;
  for (const ShapeTally& tally : tallies) {
    holders.emplace_back();
    if (!tally.empty()) holders.back() = paths.shapes().text_of(tally.commonest());
  }
  return holders;
}

}  // namespace heapbuddy
