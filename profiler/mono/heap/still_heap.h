#pragma once

#include <cstdint>

#include "profiler/mono/heap/root_registry.h"
#include "profiler/support/world_stopped.h"

namespace heapbuddy {

class TracedHeap;

inline uintptr_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// Where roots without a place in memory are said to be.
enum PseudoSlot : uint8_t {
  kNoPathSlot = 0,  // the collector keeps the object, and no root is known
  kFinalizerQueueSlot = 1,
  kCriticalFinalizerQueueSlot = 2,
  kEphemeronSlot = 3,
  kLastPseudoSlot = 15,
};

// What a collector knows about its heap at the end of a pause. All of it is safe in that pause, and
// in a child that was made in it.
class StillHeap {
 public:
  virtual ~StillHeap() = default;

  // In the pause itself. False if find_roots() would miss some.
  virtual bool prepare(const RootRegistry::Locked& /*ranges*/) { return true; }
  virtual void find_roots(const RootRegistry::Locked& ranges, TracedHeap& heap) const = 0;
  // Whether the collection just made has left nothing but what it found a path to.
  virtual bool is_all_kept() const = 0;
  // False if the collector knows of no object of that size there.
  virtual bool has_object(uint64_t /*address*/, uint64_t /*bytes*/) const { return true; }
};

// Is told of each pause by the thread that holds the collector's lock.
class PauseObserver {
 public:
  virtual ~PauseObserver() = default;

  // Before the world stops. If true, on_heap() may follow, and on_pause_ended() will.
  // `own_reason` is set if the profiler knows why the collection is made.
  virtual bool wants_heap(const char* own_reason) = 0;
  // `collection` is the pause's last. The tracker has every recorded object, and may have dead
  // ones.
  virtual void on_heap(const WorldStopped& stopped, StillHeap& heap, uint64_t collection) = 0;
  virtual void on_pause_ended() = 0;
};

}  // namespace heapbuddy
