#include "profiler/accounting/accounting.h"

namespace heapbuddy {

Accounting::Accounting(const Settings& settings, const ContextTable& contexts,
                       const UnwindRules& rules, const ThreadStates& threads,
                       const ManagedHeap& managed_heap)
    : accountants(contexts, settings.sampling, settings.traced),
      tracker(accountants, managed_heap),
      heap(managed_heap),
      contexts_(contexts),
      rules_(rules),
      threads_(threads),
      is_sampled_(settings.sampling) {}

void Accounting::take_allocations() {
  threads_.for_each([&](ThreadState& thread) {
    accountants.set_event_time(thread.queued_time_us);
    const auto take = [&](std::span<const NewObject> objects, uint64_t region) {
      tracker.add(objects, region);
    };
    const auto take_long = [&](const TrackedObject& object) {
      if (object.address != 0) return tracker.add(object);
      accountants.set_event_time(thread.queued_time_us = object.size());
    };
    // Draining stops at the chunk that is being filled, or a thread that keeps allocating would
    // never let it end.
    while (thread.allocations.pop(take, take_long)) {
    }
  });
  tracker.count();
  threads_.pool().note_drained();
}

Usage Accounting::usage() const {
  Usage usage = accountants.usage();
  threads_.for_each([&](const ThreadState& thread) {
    usage.allocated_objects += thread.unsampled_objects.get();
    usage.allocated_bytes += thread.unsampled_bytes.get();
    usage.stack_bytes += thread.stack_bytes.get();
  });
  usage.heap_bytes = heap.size_bytes();
  usage.profiler_bytes = accountants.memory_bytes() + tracker.memory_bytes() +
                         contexts_.memory_bytes() + rules_.memory_bytes() + threads_.memory_bytes();
  return usage;
}

Progress Accounting::progress(uint64_t time_us) const {
  Progress progress{
      .time_us = time_us, .usage = usage(), .dropped_object_events = accountants.dropped_events()};
  threads_.for_each([&](const ThreadState& thread) {
    progress.fast_unwinds += thread.stack.fast_unwinds.get();
    progress.fallback_unwinds += thread.stack.fallback_unwinds.get();
    progress.unwind_mismatches += thread.stack.mismatches.get();
    progress.timed_hooks += thread.timed_hooks.get();
    progress.timed_hook_ns += thread.timed_hook_ns.get();
  });
  return progress;
}

void Accounting::check(Health& health) const {
  if (accountants.failed() || tracker.failed()) health.stop_for_memory();
  // A sampled run is not checked: an estimate from a few samples can exceed the heap by chance.
  if (!is_sampled_ && accountants.usage().live_bytes > heap.total_bytes()) {
    health.stop(
        "more bytes are counted as live than the heap holds, so this Mono collects without "
        "reporting it");
  }
}

void Accounting::release() {
  threads_.for_each([](ThreadState& thread) {
    const auto drop = [](const auto&... /*objects*/) {};
    while (thread.allocations.pop(drop, drop)) {
    }
  });
  threads_.pool().trim(0);
  tracker.release();
  accountants.release_tables();
}

}  // namespace heapbuddy
