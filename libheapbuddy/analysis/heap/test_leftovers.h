#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "libheapbuddy/analysis/run/test_stacks.h"
#include "libheapbuddy/census/census.h"

namespace heapbuddy {

// What a census has of the objects that one test allocated.
struct Leftovers {
  Amount retained;
  // Set up at first use or cached by the framework, and the room of collections that others fill.
  uint64_t cached_bytes = 0;
  // The rest is of the outermost objects in the largest part of what is retained.
  std::string held_by;
  Amount held;
  ContextId context = 0;
};

// By index in TestStacks::methods. TestStacks::kNone has what the log gives to no test.
std::map<uint32_t, Leftovers> find_leftovers(const Census& census, const Symbols& symbols,
                                             const TestStacks& tests, const OwnCode& own_code);

}  // namespace heapbuddy
