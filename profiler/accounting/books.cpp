#include "profiler/accounting/books.h"

namespace heapbuddy {

Books::Books(const Settings& settings, const Catalog& catalog, const RuleBook& rules,
             const ThreadStates& threads, const ManagedHeap& managed_heap)
    : ledger(catalog, settings.sample_bytes, settings.traced),
      tracker(ledger, managed_heap),
      heap(managed_heap),
      catalog_(catalog),
      rules_(rules),
      threads_(threads),
      is_sampled_(settings.sample_bytes != 0) {}

void Books::take_allocations() {
  threads_.for_each([&](ThreadState& thread) {
    ledger.set_event_time(thread.queued_time_us);
    // Only a full chunk can have more behind it; chasing a running thread would never end.
    for (bool has_more = true; has_more;) {
      const std::span<const TrackedObject> objects = thread.allocations.front();
      for (const TrackedObject& object : objects) {
        if (object.address != 0) [[likely]] {
          tracker.adopt(object);
        } else {
          ledger.set_event_time(thread.queued_time_us = object.size());
        }
      }
      has_more = !objects.empty() && thread.allocations.pop(objects.size());
    }
  });
  threads_.pool().note_drained();
}

Usage Books::usage() const {
  Usage usage = ledger.usage();
  threads_.for_each([&](const ThreadState& thread) {
    usage.allocated_objects += thread.unsampled_objects.get();
    usage.allocated_bytes += thread.unsampled_bytes.get();
    usage.stack_bytes += thread.stack_bytes.get();
  });
  usage.heap_bytes = heap.size_bytes();
  usage.profiler_bytes = ledger.memory_bytes() + tracker.memory_bytes() + catalog_.memory_bytes() +
                         rules_.memory_bytes() + threads_.memory_bytes();
  return usage;
}

Progress Books::progress(uint64_t time_us) const {
  Progress progress{
      .time_us = time_us, .usage = usage(), .dropped_object_events = ledger.dropped_events()};
  threads_.for_each([&](const ThreadState& thread) {
    progress.fast_unwinds += thread.stack.fast_unwinds.get();
    progress.fallback_unwinds += thread.stack.fallback_unwinds.get();
    progress.unwind_mismatches += thread.stack.mismatches.get();
    progress.timed_hooks += thread.timed_hooks.get();
    progress.timed_hook_ns += thread.timed_hook_ns.get();
  });
  return progress;
}

void Books::check(Health& health) const {
  if (ledger.failed() || tracker.failed()) health.stop_for_memory();
  // An estimate from a few samples can exceed the heap by chance.
  if (!is_sampled_ && ledger.usage().live_bytes > heap.total_bytes()) {
    health.stop(
        "more bytes are counted as live than the heap holds, so this Mono collects without "
        "reporting it");
  }
}

void Books::release() {
  threads_.for_each([](ThreadState& thread) {
    while (thread.allocations.pop(thread.allocations.front().size()) &&
           !thread.allocations.front().empty()) {
    }
  });
  threads_.pool().trim(0);
  tracker.release();
  ledger.release_tables();
}

}  // namespace heapbuddy
