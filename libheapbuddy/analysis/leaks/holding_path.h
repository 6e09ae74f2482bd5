#pragma once

#include <functional>
#include <string>

#include "libheapbuddy/analysis/heap/holder_fields.h"
#include "libheapbuddy/analysis/leaks/cause.h"

namespace heapbuddy {

// How a structure is held, as a C# programmer would write it.
struct HoldingPath {
  std::string text;  // "Program.server -> Server.sessions[*]"
  Shape shape = Shape::kUnknown;
};

// Follows the path to `member`, a typical object of the structure, as far as the step at which
// objects multiply. `structure` is its holder, and `is_element` tells the classes of which it has
// many.
HoldingPath holding_path(const HeapGraph& graph, const HolderFields& fields,
                         HolderFields::Id structure, ObjectId member,
                         const std::function<bool(ClassId)>& is_element);

}  // namespace heapbuddy
