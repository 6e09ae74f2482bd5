#pragma once

#include <atomic>
#include <csignal>
#include <functional>
#include <optional>
#include <span>

#include "libheapbuddy/format/settings.h"
#include "profiler/accounting/pause_accounting.h"
#include "profiler/control/controlled_runtime.h"
#include "profiler/mono/heap/still_heap.h"
#include "profiler/mono/runtime_log.h"
#include "profiler/output/gc_log.h"
#include "profiler/output/log_queue.h"

namespace heapbuddy {

// What SGen and Boehm each do to say when a collection ended and what survived it. Nothing outside
// asks which one is running. There is one in a process, and it is never destroyed.
class Collector : public ManagedHeap, public ControlledRuntime {
 public:
  struct Parts {
    const Settings& settings;
    Health& health;
    Accounting& accounting;
    PauseAccounting& pauses;
    LogQueue& log_queue;
    GcLog& gc_log;
    RuntimeLog& runtime_log;
  };

  virtual const char* name() const = 0;

  // Subscribes to its events.
  void start(const Parts& parts);

  // Mono's events, on any thread and outside a pause. The collector exists from the first on.
  virtual void on_root_domain_loading() {}
  virtual void on_runtime_initialized() {}
  virtual void on_domain_unloading() {}
  // Also on the thread that unloads, which then records the Unload.
  virtual void on_domain_unloaded();

  // Before Mono starts.
  void observe_pauses(PauseObserver& observer) { observer_ = &observer; }
  // Mono's record of the calling thread, which is attaching, if StillHeap::find_roots() needs it.
  virtual const void* own_thread_info() const { return nullptr; }
  // All that the calling thread, which Mono knows, has allocated; if the collector counts that.
  virtual std::optional<uint64_t> own_allocated_bytes() const { return std::nullopt; }
  // If not, every forced collection is a major one.
  virtual bool has_minor_collections() const { return false; }

  // On a thread that Mono knows. `reason` is a literal.
  static void force_collection(const char* reason, CollectionKind kind = CollectionKind::kMajor);

  // While this is set, the next thread to allocate makes a minor collection for a census.
  static void want_minor_collection(bool is_wanted) { is_minor_wanted_ = is_wanted; }
  static bool is_minor_wanted() { return is_minor_wanted_.load(std::memory_order_relaxed); }
  [[gnu::cold]] static void make_wanted_minor();

  // Gives a reason to the full collections that the calling thread starts from now on.
  static void label_own_collections(const char* reason);

  // Whether the calling thread has stopped the world, for events that may come at either time.
  static bool is_inside_pause();

  bool run_attached(const std::function<void()>& work) final;
  void collect(const char* reason) final { force_collection(reason); }
  uint64_t size_of_string(uint64_t address) const final;
  uint64_t total_bytes() const final;

 protected:
  // For the thread that holds the collector's lock.
  virtual void subscribe() = 0;
  static WorldStopped world_stopped() { return {}; }
  // Asks the observer, before the world stops, whether show_heap() should be called.
  bool offer_pause();
  bool is_pause_observed() const { return is_pause_observed_; }
  void show_heap(const WorldStopped& stopped, StillHeap& heap, uint64_t collection);
  void on_stopping();
  void on_restarted();
  void end_collection(const WorldStopped& stopped, const Collection& reported,
                      std::optional<uint64_t> end_ns = std::nullopt);
  // Once the world runs again. Returns the pause's collections.
  std::span<const PauseAccounting::Finished> end_pause(bool is_part_of_next_collection = false);
  void post_reason(const Reason& reason);

  std::optional<Parts> parts_;

 private:
  static inline std::atomic<bool> is_minor_wanted_{false};

  PauseObserver* observer_ = nullptr;
  bool is_pause_observed_ = false;
};

}  // namespace heapbuddy
