#pragma once

#include <string>
#include <vector>

#include "libheapbuddy/analysis/leaks/cause.h"

namespace heapbuddy {

// The native blocks, handles, threads and loaded code that pile up, or may; the largest that do
// not; and a finalizer that does not return. Replays the log.
std::vector<Cause> find_resource_causes(const Profile& profile, const Charging& charging);

// Whether a method of that type is on the stack.
bool has_method_of(const Symbols& symbols, StackId stack, const std::string& type);

}  // namespace heapbuddy
