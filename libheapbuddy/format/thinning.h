#pragma once

#include <cstddef>
#include <functional>

#include "libheapbuddy/format/record_sink.h"

namespace heapbuddy {

// Delivers all the records of a run so far, each time that it is called.
using RecordSource = std::function<void(RecordSink& sink)>;

// Framed records, not packed.
struct ThinnedLog {
  ByteBuffer definitions;  // the Process record first
  ByteBuffer history;
  size_t censuses = 0;  // these are in the history
  size_t census_bytes = 0;
};

// The same run with only the moments that choose_points() keeps. At each of those, and at the end,
// every counter reads as it did in the source. Records that the module writes later may follow it.
// Up to that many `censuses` stay. Throws FormatError or std::bad_alloc.
ThinnedLog thin_log(const RecordSource& source, size_t density, size_t censuses);

}  // namespace heapbuddy
