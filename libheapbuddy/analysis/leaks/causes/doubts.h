#pragma once

#include <optional>
#include <vector>

#include "libheapbuddy/analysis/leaks/causes/cause.h"
#include "libheapbuddy/analysis/leaks/causes/run.h"

// What a run knows, beyond a subject's readings, of whether its growth would go on.
namespace heapbuddy {

// Growth of members that are due to expire, and growth that a load would explain, is unproven.
void weigh_doubts(const Run& run, Cause& cause);

// Takes out, as one, what a batch program built and let go of. What its statics still hold stays,
// as unproven.
std::optional<Cause> take_working_set(const Run& run, std::vector<Cause>& managed);

}  // namespace heapbuddy
