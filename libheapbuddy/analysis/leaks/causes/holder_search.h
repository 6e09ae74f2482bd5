#pragma once

#include <vector>

#include "libheapbuddy/analysis/leaks/growth/growth.h"
#include "libheapbuddy/analysis/leaks/series/holder_history.h"

namespace heapbuddy {

// A part of a census, and how it grew.
struct Structure {
  NodeId node = 0;  // whose objects, items or bytes were judged
  NodeId top = 0;   // that one, or the collection that it lies in
  Measure measure = Measure::kObjects;
  Series series;
  Growth growth;
};

// The innermost structures that grow or may, and the large ones that do not. None lies in another.
std::vector<Structure> find_structures(const HolderHistory& history);

}  // namespace heapbuddy
