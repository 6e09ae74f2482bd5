#pragma once

#include <functional>
#include <optional>

#include "libheapbuddy/format/dump_writer.h"

namespace heapbuddy {

// Runs its argument on a thread that the runtime knows. False if the runtime can no longer be used.
using WithRuntime = std::function<bool(const std::function<void()>&)>;

// The collection in whose pause the heap stood still, and when that was.
struct DumpMoment {
  uint64_t collection = 0;
  uint64_t time_us = 0;
  uint64_t live_bytes = 0;  // by the log's counts, with garbage
  uint64_t reachable_bytes = 0;
};

// What a dump asks of the runtime.
class HeapSource {
 public:
  virtual ~HeapSource() = default;

  // Null if this heap can be dumped.
  virtual const char* why_no_dumps() const = 0;

  // Writes the reachable objects with their roots and classes, if they have `min_bytes`. `trigger`
  // is a literal. Returns nothing if `with_runtime` refused. Throws an Error.
  virtual std::optional<DumpMoment> write_heap(DumpWriter& writer, const char* trigger,
                                               uint64_t min_bytes,
                                               const WithRuntime& with_runtime) = 0;
};

}  // namespace heapbuddy
