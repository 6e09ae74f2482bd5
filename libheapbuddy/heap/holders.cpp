#include "libheapbuddy/heap/holders.h"

#include "libheapbuddy/heap/dump_files.h"
#include "libheapbuddy/heap/root_paths.h"

namespace heapbuddy {

std::optional<Holders> find_holders(const Profile& profile, std::optional<uint64_t> dump,
                                    const std::vector<std::vector<ContextId>>& context_sets,
                                    const ProgressCallback& report_progress) {
  const std::optional<HeapGraph> graph = load_heap(profile, dump, report_progress);
  if (!graph) return std::nullopt;

  std::vector<std::vector<uint32_t>> sets_of_context(graph->symbols.context_count());
  for (uint32_t set = 0; set < context_sets.size(); ++set) {
    for (const ContextId context : context_sets[set]) {
      if (context < sets_of_context.size()) sets_of_context[context].push_back(set);
    }
  }
  RootPaths paths(*graph);
  std::vector<ShapeTally> tallies(context_sets.size());
  for (ObjectId object = 0; object < graph->size(); ++object) {
    const ContextId context = graph->objects[object].context;
    if (context == kNoContext) continue;
    for (const uint32_t set : sets_of_context[context]) tallies[set].add(paths.shape_of(object));
  }

  Holders holders{graph->header.number, {}, graph->notes};
  for (const ShapeTally& tally : tallies) {
    holders.held_by.emplace_back();
    if (!tally.empty()) holders.held_by.back() = paths.shapes().text_of(tally.commonest());
  }
  return holders;
}

}  // namespace heapbuddy
