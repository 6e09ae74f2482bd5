#pragma once

#include "analyzer/outline/outline.h"

namespace heapbuddy {

// The answer of `churn`, from a churn_report().
Outline churn_outline(const Report& report);

}  // namespace heapbuddy
