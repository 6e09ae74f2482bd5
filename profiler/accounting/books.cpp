#include "profiler/accounting/books.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <charconv>

namespace heapbuddy {

Books::Books(const Settings& settings, const Catalog& catalog, const RuleBook& rules,
             const ThreadStates& threads)
    : ledger(catalog, settings.sample_bytes, settings.traced),
      tracker(ledger, heap_queries()),
      catalog_(catalog),
      rules_(rules),
      threads_(threads),
      page_bytes_(sysconf(_SC_PAGESIZE)) {}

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
}

Usage Books::usage() const {
  Usage usage = ledger.usage();
  threads_.for_each([&](const ThreadState& thread) {
    usage.allocated_objects += thread.unsampled_objects.get();
    usage.allocated_bytes += thread.unsampled_bytes.get();
    usage.stack_bytes += thread.stack_bytes.get();
  });
  usage.heap_bytes = heap_size.bytes();
  usage.profiler_bytes = ledger.memory_bytes() + tracker.memory_bytes() + catalog_.memory_bytes() +
                         rules_.memory_bytes() + threads_.memory_bytes();
  return usage;
}

Progress Books::progress(uint64_t time_us) const {
  Progress progress{
      .time_us = time_us, .usage = usage(), .dropped_object_events = ledger.dropped_events()};
  threads_.for_each([&](const ThreadState& thread) {
    progress.fast_unwinds += thread.fast_unwinds.get();
    progress.fallback_unwinds += thread.fallback_unwinds.get();
    progress.unwind_mismatches += thread.unwind_mismatches.get();
    progress.timed_hooks += thread.timed_hooks.get();
    progress.timed_hook_ns += thread.timed_hook_ns.get();
  });
  return progress;
}

// Opened each time: a program that closes descriptors it does not own cannot confuse us.
uint64_t Books::rss_bytes() const {
  const File statm(open("/proc/self/statm", O_RDONLY | O_CLOEXEC));
  std::array<char, 128> text{};
  const ssize_t length = read(statm.descriptor(), text.data(), text.size());
  const char* const end = text.data() + std::max<ssize_t>(length, 0);
  const char* const space = std::find(text.cbegin(), end, ' ');
  uint64_t pages = 0;
  if (space != end) std::from_chars(space + 1, end, pages);
  return pages * page_bytes_;
}

}  // namespace heapbuddy
