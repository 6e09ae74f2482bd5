#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>

#include "profiler/mono/classes/class_catalog.h"
#include "profiler/mono/heap/collector.h"
#include "profiler/mono/heap/root_registry.h"
#include "profiler/mono/heap/traced_heap.h"
#include "profiler/mono/unload_lock.h"
#include "profiler/support/clock.h"

namespace heapbuddy {

// A pause in which the heap can be traced.
struct TraceOccasion {
  TracedHeap::Parts heap;
  uint64_t collection = 0;
  uint64_t time_us = 0;
  uint64_t allocated_bytes = 0;
  uint64_t live_bytes = 0;  // with garbage
  uint64_t objects = 0;     // the same, and an estimate
};

// Follows Mono's roots, classes and unloads all through the run, and offers pauses to those who
// want to trace the heap. There is one in a process.
class HeapTracer final : private PauseObserver {
 public:
  struct Parts {
    const Process& process;
    const RunClock& clock;
    Health& health;
    const Accounting& accounting;
    Collector& collector;
  };

  // Is asked about each pause that collect() did not make, as a PauseObserver is.
  class Listener {
   public:
    virtual ~Listener() = default;
    // `unload_age_us` is the age of the AppDomain that this collection begins to unload, if any.
    virtual bool wants_heap(const char* own_reason, std::optional<uint64_t> unload_age_us) = 0;
    // Null if this pause is of no use after all.
    virtual void on_heap(const TraceOccasion* occasion) = 0;
    virtual void on_pause_ended() = 0;
  };

  explicit HeapTracer(const Parts& parts)
      : parts_(parts), classes_(collector_traits(parts.process)) {}

  // Null if this Mono's heap can be traced.
  static const char* why_no_traces();

  // Subscribes to Mono's events.
  void start(Listener& listener);

  // Makes a collection, and calls `use` in its pause unless that is of no use. On a thread that
  // Mono knows. `reason` is a literal.
  static void collect(const char* reason, CollectionKind kind,
                      const std::function<void(const TraceOccasion&)>& use);

  // Mono's events.
  void on_domain_unloading(MonoDomain* domain);
  void on_domain_unloaded(MonoDomain* domain);

  UnloadLock& unloads() { return unloads_; }
  ClassCatalog& classes() { return classes_; }

 private:
  bool wants_heap(const char* own_reason) override;
  void on_heap(const WorldStopped& stopped, StillHeap& heap, uint64_t collection) override;
  void on_pause_ended() override { listener_->on_pause_ended(); }

  void subscribe();
  template <class Work>
  static void outside_pauses(const Work& work);

  static inline HeapTracer* running_ = nullptr;

  const Parts parts_;
  Listener* listener_ = nullptr;
  RootRegistry roots_;
  ClassCatalog classes_;
  UnloadLock unloads_;
  // Mono frees a domain's classes between its two events.
  std::atomic<int> unloading_domains_{0};
};

}  // namespace heapbuddy
