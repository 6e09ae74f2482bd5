#pragma once

#include <cstdint>
#include <vector>

#include "libheapbuddy/analysis/heap/root_paths.h"
#include "libheapbuddy/analysis/run/sites.h"

namespace heapbuddy {

enum class WasteKind {
  kDuplicateStrings,
  kDuplicateArrays,
  kSpareCapacity,
  kEmptyCollections,
  kMostlyZeroArrays,
  kBoxedValues
};

// Objects of one type, site and holding path that waste memory in one way. No byte is in two of
// these.
struct Waste {
  WasteKind kind = WasteKind::kDuplicateStrings;
  ClassId type = 0;
  StackId stack = kNoSite;
  ShapeId shape = PathShapes::kNoPath;
  uint64_t objects = 0;
  uint64_t wasted_bytes = 0;
  ObjectId example = kNoObject;  // the one that wastes most, or a copy of the value that does
  uint64_t example_bytes = 0;
};

struct WasteFindings {
  std::vector<Waste> wastes;    // the most bytes first
  uint64_t unread_objects = 0;  // strings, arrays and collections whose contents the dump lacks
};

// Reads the dump again.
WasteFindings find_waste(const HeapGraph& graph, RootPaths& paths, const Charging& charging);

}  // namespace heapbuddy
