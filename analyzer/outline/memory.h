#pragma once

#include "analyzer/outline/outline.h"

namespace heapbuddy {

// The answer of `memory`, from a memory_report().
Outline memory_outline(const Report& report);

}  // namespace heapbuddy
