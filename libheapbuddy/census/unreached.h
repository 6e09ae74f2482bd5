#pragma once

#include <vector>

#include "libheapbuddy/census/census_builder.h"

namespace heapbuddy {

// A file may hold objects that the collector kept, though it has no path to them. This adds roots
// with `label` until every object has one. `for_each_target(object, visit)` lists its references.
void add_unreached(size_t objects, uint32_t label, std::vector<HeapRoot>& roots,
                   const auto& for_each_target) {
  std::vector<bool> is_reached(objects);
  std::vector<HeapHandle> pending;
  const auto reach = [&](HeapHandle object) {
    if (!is_reached[object]) pending.push_back(object);
    is_reached[object] = true;
  };
  const auto spread_from = [&](HeapHandle root) {
    for (reach(root); !pending.empty();) {
      const HeapHandle holder = pending.back();
      pending.pop_back();
      for_each_target(holder, reach);
    }
  };
  for (const HeapRoot& root : roots) spread_from(root.object);
  for (HeapHandle object = 0; object < objects; ++object) {
    if (is_reached[object]) continue;
    roots.push_back({object, label});
    spread_from(object);
  }
}

}  // namespace heapbuddy
