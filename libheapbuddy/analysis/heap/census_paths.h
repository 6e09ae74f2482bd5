#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "libheapbuddy/census/census.h"
#include "libheapbuddy/census/shape_table.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {

// "static Bus.Tick", as a dump names the same root. `root` is a node without a parent.
std::string root_text(const Census& census, uint32_t root);

// For each node, its own objects and all that lies beneath it.
std::vector<Amount> held_amounts(const Census& census);

// For each node, about what would be freed with its objects. What lies beneath a field of theirs is
// known. A collection's elements count unless other paths lead to most of them.
std::vector<uint64_t> estimate_retained(const Census& census);

// The paths of a census, in the words that those of a dump have.
class CensusPaths {
 public:
  explicit CensusPaths(const Census& census);

  ShapeId shape_of(uint32_t node) const { return shapes_[node]; }
  uint32_t root_of(uint32_t node) const { return roots_[node]; }
  const ShapeTable& table() const { return table_; }
  std::string text_of(uint32_t node) const { return table_.text_of(shapes_[node]); }

 private:
  ShapeTable table_;
  std::vector<ShapeId> shapes_;
  std::vector<uint32_t> roots_;
};

// Divides the heap among names that a programmer knows, such as "Server.sessions": the last field
// on each path whose owner is a single object of the program's own classes, or else the root.
std::map<std::string, Amount> amounts_by_holder(const Census& census);

}  // namespace heapbuddy
