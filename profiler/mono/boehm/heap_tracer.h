#pragma once

#include <cstdint>
#include <span>

#include "profiler/mono/boehm/class_layouts.h"
#include "profiler/mono/heap_observer.h"
#include "profiler/mono/root_registry.h"
#include "profiler/support/address_set.h"

namespace heapbuddy {

// Whether an object starts at that address, and the latest marking reached it.
bool is_marked(uint64_t address);

// The heap walk that Boehm lacks, for one full collection. While the world is stopped it follows
// references from the roots, so it finds objects that were never recorded too. Once Boehm has also
// marked what awaits a finalizer, it adds the tracker's other survivors: the program runs again by
// then, but cannot reach those.
//
// Any word may be stale or no pointer at all. An address counts only if Boehm has marked a block
// there that starts with a known vtable and has room for such an object.
class HeapTracer {
 public:
  // It must lie on the collecting thread's stack, whose roots are taken to be above it.
  HeapTracer(HeapObserver& observer, RootRegistry& roots, ClassLayouts& layouts)
      : observer_(observer), roots_(roots), layouts_(layouts) {}

  // Boehm's events, in this order. Each does nothing unless the one before it has been called.
  void on_stopping();
  void on_stopped();
  void on_marked(const WorldStopped& stopped, uint64_t collection);
  void on_reclaimed(const WorldStopped& stopped, const ObjectTracker& tracker, const Usage& usage);
  // Lets the program's threads change roots and load classes again.
  void unlock();

  // Throws unless the observer was shown the whole heap.
  void require_complete() const;

 private:
  enum class Stage : uint8_t { kWaiting, kStopping, kStopped, kTraced, kDone };

  const ClassLayout& layout_of(uintptr_t object) const;
  bool is_object(uintptr_t address) const;
  // Adds it to `found` if it is a new object. False if it is no object.
  bool reach(uintptr_t address, AddressSet& found);
  void follow_references(AddressSet& found);
  void scan_roots(const WorldStopped& stopped, const RootRange& range);
  void show_root(const WorldStopped& stopped, uintptr_t slot, uintptr_t object);
  void show_object(const WorldStopped& stopped, uintptr_t address);

  HeapObserver& observer_;
  RootRegistry& roots_;
  ClassLayouts& layouts_;

  Stage stage_ = Stage::kWaiting;
  RootRegistry::Lock roots_lock_;
  ClassLayouts::Lock layouts_lock_;
  std::span<const uintptr_t> stack_depths_;
  AddressSet rooted_;
  AddressSet unrooted_;
  MappedVector<uintptr_t> pending_;
};

}  // namespace heapbuddy
