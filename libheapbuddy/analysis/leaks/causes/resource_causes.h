#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libheapbuddy/analysis/leaks/causes/cause.h"
#include "libheapbuddy/analysis/leaks/causes/run.h"
#include "libheapbuddy/analysis/leaks/series/holder_history.h"

namespace heapbuddy {

// The native blocks, handles, threads and loaded code that pile up, or may; the largest that do
// not; and a finalizer that does not return.
std::vector<Cause> find_resource_causes(const Run& run, std::span<const IndexedCensus> censuses);

// Whether a method of that type, whose name starts with `name`, is on the stack.
bool has_method_of(const Symbols& symbols, StackId stack, const std::string& type,
                   std::string_view name = "");

}  // namespace heapbuddy
