#pragma once

#include <mono/metadata/object.h>

#include <atomic>
#include <cstdint>

#include "profiler/liveness/object_tracker.h"

// The differences between SGen and Boehm that the rest of the module needs to know.
namespace heapbuddy {

// A host program may link a libgc of its own, so its symbols do not tell.
bool uses_boehm();

HeapQueries heap_queries();

// Boehm only, at the end of a collection: before that, finalizable objects are not marked yet.
bool can_read_boehm_marks();
bool is_marked_by_boehm(uint64_t address);

// The memory that the collector holds for objects. Safe in a pause and on any thread.
class HeapSize {
 public:
  void on_resize(uint64_t bytes);
  uint64_t bytes() const;

 private:
  // SGen's own total is current, while its resize events come only in pauses and show shrinkage
  // late. But the total includes bookkeeping, mostly two card tables that are barely touched.
  static constexpr uint64_t kCardTableBytes = sizeof(void*) == 8 ? uint64_t{16} << 20 : 0;

  std::atomic<uint64_t> latest_resize_{0};
  std::atomic<uint64_t> bookkeeping_{kCardTableBytes};
};

}  // namespace heapbuddy
