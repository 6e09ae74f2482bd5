#include "profiler/liveness/heap_census.h"

namespace heapbuddy {

const char* settle_census(const WorldStopped& stopped, ObjectTracker& tracker, AddressSet& seen,
                          CensusOccasion occasion, uint64_t most_untracked) {
  if (seen.failed()) return "there is no memory left to walk the heap";
  if (occasion != CensusOccasion::kDomainUnload &&
      !tracker.was_all_seen(stopped, seen, occasion == CensusOccasion::kMajor)) {
    return "this Mono's object headers are not as expected: a survivor was not where they said";
  }
  tracker.bury_all_but(stopped, [&](uint64_t address) {
    const bool is_alive = seen.contains(address);
    if (!is_alive) tracker.marks().note_unseen(address);
    return is_alive;
  });
  if (occasion == CensusOccasion::kMajor) tracker.marks().end_walk();
  if (tracker.size() > seen.size()) {
    return "this Mono's collector is not as expected: two tracked objects share an address";
  }
  if (seen.size() - tracker.size() > most_untracked) {
    return "this Mono's collector is not as expected: the heap holds objects that were not "
           "followed";
  }
  return nullptr;
}

}  // namespace heapbuddy
