#pragma once

#include "libheapbuddy/analysis/leaks/diagnosis.h"

namespace heapbuddy {

// Takes the causes that are a batch program's working set out of the diagnosis, as one.
void set_working_set_aside(const Profile& profile, Diagnosis& diagnosis);

// Fills in the verdict and its obstacle. Without a cause it is "none" only if the log could have
// shown one.
void give_verdict(const Profile& profile, Diagnosis& diagnosis);

}  // namespace heapbuddy
