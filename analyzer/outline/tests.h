#pragma once

#include "analyzer/outline/outline.h"

namespace heapbuddy {

// The answer of `tests`, from a tests_report().
Outline tests_outline(const Report& report);

}  // namespace heapbuddy
