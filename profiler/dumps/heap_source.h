#pragma once

#include <functional>
#include <optional>

#include "libheapbuddy/format/dump_writer.h"

namespace heapbuddy {

// Runs its argument on a thread that the runtime knows. False if the runtime can no longer be used.
using WithRuntime = std::function<bool(const std::function<void()>&)>;

// The collection whose outcome a dump shows, and when that was.
struct DumpMoment {
  uint64_t collection = 0;
  uint64_t time_us = 0;
};

// What a dump asks of the runtime.
class HeapSource {
 public:
  virtual ~HeapSource() = default;

  // Null if this heap can be dumped.
  virtual const char* why_no_dumps() const = 0;

  // Collects, and writes the survivors with their roots and classes. `trigger` is a literal.
  // Returns nothing if `with_runtime` refused. Throws an Error.
  virtual std::optional<DumpMoment> write_heap(DumpWriter& writer, const char* trigger,
                                               const WithRuntime& with_runtime) = 0;
};

}  // namespace heapbuddy
