#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/model/heap_graph.h"

namespace heapbuddy {

// For each set of contexts, the commonest path to its objects, such as
// "static Bus.Tick -> Action.delegates[*] -> Action.m_target". Empty if the dump has none of them.
std::vector<std::optional<std::string>> find_holders(
    const HeapGraph& graph, const std::vector<std::vector<ContextId>>& context_sets);

}  // namespace heapbuddy
