#pragma once

#include <cstdint>
#include <span>

#include "profiler/accounting/object_tracker.h"
#include "profiler/mono/api.h"
#include "profiler/support/world_stopped.h"

namespace heapbuddy {

inline uintptr_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// Where roots without a place in memory are said to be.
enum PseudoSlot : uint8_t {
  kFinalizerQueueSlot = 1,
  kCriticalFinalizerQueueSlot = 2,
  kEphemeronSlot = 3,
  kLastPseudoSlot = 15,
};

// Is shown the outcome of one requested major collection, from inside its pause, in the order of
// these functions; but roots may come at any time. Addresses are final.
class HeapObserver {
 public:
  virtual ~HeapObserver() = default;

  // Any number of batches. A slot is where the reference is, or a pseudo-address.
  virtual void on_roots(const WorldStopped& stopped, std::span<const uint8_t* const> slots,
                        std::span<MonoObject* const> objects) = 0;

  // The collection is over, and the tracker has not yet removed the old objects that died in it.
  virtual void on_walk_started(const WorldStopped& stopped, uint64_t collection) = 0;

  // Every surviving object. One with many references comes again, with `is_continued` set.
  virtual void on_object(const WorldStopped& stopped, MonoObject* object, MonoClass* type,
                         bool is_continued, std::span<MonoObject* const> references,
                         std::span<const uintptr_t> offsets) = 0;

  // The tracker now holds the survivors, except those that sampling passed over or whose thread is
  // still in the allocation hook. Not called if recording stopped in this pause.
  virtual void on_walk_finished(const WorldStopped& /*stopped*/, const ObjectTracker& /*tracker*/,
                                const Usage& /*usage*/) {}
};

}  // namespace heapbuddy
