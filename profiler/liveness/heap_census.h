#pragma once

#include "profiler/liveness/address_set.h"
#include "profiler/liveness/object_tracker.h"

namespace heapbuddy {

enum class CensusOccasion {
  kMinor,  // a check only: the walk still sees dead old objects
  kMajor,
  kDomainUnload,  // the domain's objects have vanished, young ones too, with no collection
};

// How many objects a walk may find that the tracker has not heard of: one for each thread that is
// between an allocation and its hook, or any number under sampling.
constexpr uint64_t kAnyNumberUntracked = UINT64_MAX;

// Buries the tracked objects that a walk of SGen's heap did not see. Returns null, or why the
// tracker's picture of the heap cannot be right; nothing that follows from it may then be reported.
const char* settle_census(const WorldStopped& stopped, ObjectTracker& tracker, AddressSet& seen,
                          CensusOccasion occasion, uint64_t most_untracked);

}  // namespace heapbuddy
