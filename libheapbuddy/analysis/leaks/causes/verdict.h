#pragma once

#include <vector>

#include "libheapbuddy/analysis/leaks/causes/diagnosis.h"

namespace heapbuddy {

// Puts each structure into its list, by its trend and by whether its growth matters in a process of
// that size.
void sort_into(Diagnosis& diagnosis, std::vector<Cause> found, uint64_t process_bytes);

// Fills in the verdict and its obstacle. Without a cause it is "none" only if the log could have
// shown one.
void give_verdict(Diagnosis& diagnosis);

}  // namespace heapbuddy
