#pragma once

#include <vector>

#include "profiler/native/hooks.h"

namespace heapbuddy {

// As prepare_hooks(), for the functions that open and close descriptors.
std::vector<Hook> prepare_descriptor_hooks(ResourceRecorder& recorder);

}  // namespace heapbuddy
