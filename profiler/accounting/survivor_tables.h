#pragma once

#include "profiler/accounting/object_tracker.h"

namespace heapbuddy {

// Logs when the survivors of a major collection were born, by context. That takes a pass over all
// objects, so only some majors get a table: ever fewer, down to one in ten minutes.
// Safe in a pause.
class SurvivorTables {
 public:
  // `reason` is the collection's, if the module knows it.
  void take_if_due(const WorldStopped& stopped, const ObjectTracker& tracker,
                   AccountantTable& accountants, uint64_t allocated_bytes, uint64_t time_us,
                   const char* reason);

 private:
  uint64_t due_bytes_ = 0;
  uint64_t due_time_us_ = 0;
  bool has_ended_ = false;
};

}  // namespace heapbuddy
