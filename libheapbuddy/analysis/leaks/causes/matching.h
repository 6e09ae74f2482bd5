#pragma once

#include <string>

#include "libheapbuddy/analysis/leaks/causes/diagnosis.h"
#include "libheapbuddy/model/symbols.h"

namespace heapbuddy {

// Keeps the structures whose type, holders or backtraces have --match's text, and notes the outcome
// in the diagnosis. An empty text keeps them all.
void keep_matches(const Symbols& symbols, const std::string& text, Diagnosis& diagnosis);

}  // namespace heapbuddy
