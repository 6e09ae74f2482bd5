#pragma once

#include "analyzer/outline/outline.h"

namespace heapbuddy {

// The answer of `waste`, from a waste_report().
Outline waste_outline(const Report& report);

}  // namespace heapbuddy
