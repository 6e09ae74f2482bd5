#pragma once

#include "libheapbuddy/analysis/leaks/diagnosis.h"

namespace heapbuddy {

// One mistake shows in several places: a leaked thread has a stack, handles, objects and blocks of
// Mono's. This folds each cause that follows from another into that one, so that it is given once.
void fold_debris(const Profile& profile, const Charging& charging, Diagnosis& diagnosis);

}  // namespace heapbuddy
