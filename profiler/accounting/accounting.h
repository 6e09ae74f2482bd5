#pragma once

#include <mutex>

#include "libheapbuddy/format/settings.h"
#include "profiler/accounting/accountant_table.h"
#include "profiler/accounting/object_tracker.h"
#include "profiler/accounting/thread_state.h"
#include "profiler/support/health.h"
#include "profiler/support/resident_memory.h"

namespace heapbuddy {

// The accountants and the object tracker, with the one lock that guards both.
//
// The lock is taken by the writer thread, which Mono does not know and never suspends, and by the
// thread that holds the collector's own lock, which nobody can suspend. Neither calls malloc or
// blocks while holding it. That is why a pause may wait for it.
class Accounting {
 public:
  Accounting(const Settings& settings, const ContextTable& contexts, const UnwindRules& rules,
             const ThreadStates& threads, const ManagedHeap& heap);

  std::timed_mutex lock;
  AccountantTable accountants;
  ObjectTracker tracker;
  const ManagedHeap& heap;
  uint64_t resizes = 0;

  // Copies for threads that may not take the lock. They lag by up to a tick of the writer.
  struct Published {
    std::atomic<uint64_t> allocated_bytes{0};
    std::atomic<uint64_t> live_objects{0};
    std::atomic<uint64_t> live_bytes{0};            // with garbage; also updated by each collection
    std::atomic<uint64_t> collected_live_bytes{0};  // after the latest collection
    std::atomic<uint64_t> major_time_us{0};         // of the latest major
    std::atomic<uint64_t> major_allocated_bytes{0};
  } published;

  // The rest need the lock, and are safe in a pause.

  // Moves what the threads have published into the tracker.
  void take_allocations();

  // The usage without its RSS, which would cost a system call.
  Usage usage() const;
  Progress progress(uint64_t time_us) const;
  uint64_t rss_bytes() const { return resident_.bytes(); }
  const ResidentMemory& resident() const { return resident_; }

  // Stops the recording if the tables have failed, or hold more than the heap can.
  void check(Health& health) const;

  // Frees the tables, once recording has stopped.
  void release();

  // These two need no lock, and are not for a pause.
  bool is_backlogged() const { return threads_.pool().is_backlogged(); }
  void trim_queues() { threads_.pool().trim(); }

  size_t thread_count() const { return threads_.size(); }

 private:
  const ContextTable& contexts_;
  const UnwindRules& rules_;
  const ThreadStates& threads_;
  const bool is_sampled_;
  ResidentMemory resident_;
};

}  // namespace heapbuddy
