#pragma once

#include <mutex>

#include "libheapbuddy/base/file.h"
#include "libheapbuddy/recording/settings.h"
#include "profiler/accounting/ledger.h"
#include "profiler/accounting/thread_state.h"
#include "profiler/liveness/object_tracker.h"
#include "profiler/runtime/collector.h"

namespace heapbuddy {

// Where the threads' allocations meet: the ledger, the tracker and the lock for both.
//
// The lock is taken by the writer thread, which Mono does not know and never suspends, and by the
// thread that holds the collector's own lock, which nobody can suspend. Neither calls malloc or
// blocks while holding it. That is why a pause may wait for it.
class Books {
 public:
  Books(const Settings& settings, const Catalog& catalog, const RuleBook& rules,
        const ThreadStates& threads);

  std::mutex lock;
  Ledger ledger;
  ObjectTracker tracker;
  HeapSize heap_size;
  uint64_t resizes = 0;

  // The rest need the lock, and are safe in a pause.

  // Moves what the threads have published into the tracker.
  void take_allocations();

  // All but the RSS, which costs a system call.
  Usage usage() const;
  Progress progress(uint64_t time_us) const;
  uint64_t rss_bytes() const;

  size_t thread_count() const { return threads_.size(); }
  bool failed() const { return ledger.failed() || tracker.failed(); }

 private:
  const Catalog& catalog_;
  const RuleBook& rules_;
  const ThreadStates& threads_;
  uint64_t page_bytes_;
};

}  // namespace heapbuddy
