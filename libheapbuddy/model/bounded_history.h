#pragma once

#include "libheapbuddy/model/profile.h"

// What keeps a Profile's memory from following the length of its run. Each makes room for one more
// record, and keeps the latest few thousand.
namespace heapbuddy {

// The collections of the dumps and of the survivor tables that `leaks` reads also stay.
void bound_collections(Profile& profile);
void bound_progress(Profile& profile);
void bound_resizes(Profile& profile);
// Censuses are large, so this keeps only a hundred or two.
void bound_censuses(Profile& profile);

}  // namespace heapbuddy
