#pragma once

#include <atomic>
#include <span>

#include "libheapbuddy/format/collector_traits.h"
#include "profiler/mono/api.h"
#include "profiler/mono/heap/collector.h"

namespace heapbuddy {

// Boehm moves nothing, and its mark bits say what survived once it has reclaimed; any earlier,
// finalizable objects are unmarked. The world runs again by then, but every thread that allocates
// waits for the whole collection, so the whole counts as the pause.
//
// In incremental mode Mono raises no START or END, so the end comes from Boehm's own events. Such a
// collection may stop the world more than once, and most are partial: what was marked stays marked.
// Those are recorded as minor, and the objects that no collection has seen yet are the young ones.
class BoehmCollector final : public Collector {
 public:
  static bool is_in_use();

  // Throws an Error if this Mono does not export what it takes to follow Boehm.
  BoehmCollector();

  const char* name() const override { return kBoehmName; }
  void allow_lasting_signals(sigset_t& blocked) const override;
  void on_root_domain_loading() override;

  bool is_in_nursery(uint64_t /*address*/) const override { return true; }
  uint64_t size_bytes() const override { return heap_bytes_; }

 private:
  void subscribe() override;
  void on_event(MonoProfilerGCEvent event);
  void on_marking_stopped();
  void on_reclaimed();
  bool has_finished_marking() const;
  [[gnu::noinline]] void show_marked_heap();

  static inline BoehmCollector* running_ = nullptr;

  std::span<const uintptr_t> stack_depths_;  // of an observed pause
  std::atomic<uint64_t> heap_bytes_{0};
  void (*monos_handler_)(int) = nullptr;  // of Boehm's events; null if ours is not installed

  bool has_root_domain_ = false;
  bool is_announced_ = false;     // without our handler: a START has come, and so will an END
  bool has_begun_ = false;        // the pause's clock is running
  bool was_interrupted_ = false;  // the program ran while the collection in progress marked
  bool is_full_ = true;
  uint64_t number_at_stop_ = 0;
};

}  // namespace heapbuddy
