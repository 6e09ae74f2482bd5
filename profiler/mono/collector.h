#pragma once

#include <csignal>
#include <functional>
#include <optional>
#include <span>

#include "libheapbuddy/format/settings.h"
#include "profiler/accounting/pause_accounting.h"
#include "profiler/control/controlled_runtime.h"
#include "profiler/mono/heap_observer.h"
#include "profiler/mono/runtime_log.h"
#include "profiler/output/gc_log.h"
#include "profiler/output/log_queue.h"

namespace heapbuddy {

class RootRegistry;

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

  // Only in a run that can take dumps. An unload is told before any later dump.
  virtual void remember_vtable(MonoVTable* /*vtable*/) {}
  virtual void forget_vtables_of(MonoDomain* /*domain*/) {}
  // Shows one major collection to `observer`. On a thread that Mono knows. Throws an Error.
  virtual void collect_for_dump(const char* reason, HeapObserver& observer,
                                RootRegistry& /*roots*/) {
    force_major_collection(reason, &observer);
  }

  // On a thread that Mono knows. `reason` is a literal.
  static void force_major_collection(const char* reason, HeapObserver* observer = nullptr);

  // Gives a reason to the full collections that the calling thread starts from now on.
  static void label_own_collections(const char* reason);

  // Whether the calling thread has stopped the world, for events that may come at either time.
  static bool is_inside_pause();

  bool run_attached(const std::function<void()>& work) final;
  void collect(const char* reason) final { force_major_collection(reason); }
  uint64_t size_of_string(uint64_t address) const final;
  uint64_t total_bytes() const final;

 protected:
  // For the thread that holds the collector's lock.
  virtual void subscribe() = 0;
  static WorldStopped world_stopped() { return {}; }
  static HeapObserver* own_observer();
  void on_stopping();
  void on_restarted();
  void end_collection(const WorldStopped& stopped, const Collection& reported,
                      std::optional<uint64_t> end_ns = std::nullopt);
  // Once the world runs again. Returns the pause's collections.
  std::span<const PauseAccounting::Finished> end_pause(bool is_part_of_next_collection = false);
  void post_reason(const Reason& reason);

  std::optional<Parts> parts_;
};

}  // namespace heapbuddy
