#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/leaks/causes/cause.h"
#include "libheapbuddy/analysis/leaks/series/holder_history.h"

namespace heapbuddy {

// How a structure is held, as a C# programmer would write it.
struct HoldingPath {
  std::string text;  // "Program.server -> Server.sessions[*]"
  Shape shape = Shape::kUnknown;
  // The type whose field is the last step; none for a root that is no field.
  std::optional<uint32_t> owner;
  std::optional<NodeId> handlers;  // of an event
  // What may stay the same from run to run: the whole path, its last step, or both. None if the
  // path alone does not tell the structure from others, as that of the runtime's timer list does
  // not.
  std::vector<std::string> names;
};

// Follows the path to `member`, but writes only the steps as far as `node`, which is that or a node
// above it.
HoldingPath holding_path(const IndexedCensus& census, NodeId node, NodeId member);

}  // namespace heapbuddy
