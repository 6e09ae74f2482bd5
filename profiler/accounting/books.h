#pragma once

#include <mutex>

#include "libheapbuddy/recording/settings.h"
#include "profiler/accounting/ledger.h"
#include "profiler/accounting/thread_state.h"
#include "profiler/liveness/object_tracker.h"
#include "profiler/support/health.h"
#include "profiler/support/resident_memory.h"

namespace heapbuddy {

// Where the threads' allocations meet: the ledger, the tracker and the lock for both.
//
// The lock is taken by the writer thread, which Mono does not know and never suspends, and by the
// thread that holds the collector's own lock, which nobody can suspend. Neither calls malloc or
// blocks while holding it. That is why a pause may wait for it.
class Books {
 public:
  Books(const Settings& settings, const Catalog& catalog, const RuleBook& rules,
        const ThreadStates& threads, const ManagedHeap& heap);

  std::timed_mutex lock;
  Ledger ledger;
  ObjectTracker tracker;
  const ManagedHeap& heap;
  uint64_t resizes = 0;

  // The rest need the lock, and are safe in a pause.

  // Moves what the threads have published into the tracker.
  void take_allocations();

  // All but the RSS, which costs a system call.
  Usage usage() const;
  Progress progress(uint64_t time_us) const;
  uint64_t rss_bytes() const { return resident_.bytes(); }

  // Stops the recording if the tables have failed, or hold more than the heap can.
  void check(Health& health) const;

  // Frees the tables, once recording has stopped.
  void release();

  // These two need no lock, and are not for a pause.
  bool is_backlogged() const { return threads_.pool().is_backlogged(); }
  void trim_queues() { threads_.pool().trim(); }

  size_t thread_count() const { return threads_.size(); }

 private:
  const Catalog& catalog_;
  const RuleBook& rules_;
  const ThreadStates& threads_;
  const bool is_sampled_;
  ResidentMemory resident_;
};

}  // namespace heapbuddy
