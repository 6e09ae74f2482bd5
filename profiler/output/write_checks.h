#pragma once

#include <cstdint>

#include "libheapbuddy/base/error.h"
#include "profiler/support/held_file.h"

// What can go wrong with a log's file while it is written, as errors that name the cause.
namespace heapbuddy {

uint64_t size_of(const HeldFile& file);
Error truncation_of(const HeldFile& file);

// `size` is how long this process has made the file.
void require_writable(const HeldFile& file, uint64_t size, uint64_t more_bytes);

// `error` is an errno value, or 0.
void require_written(const HeldFile& file, int error);

}  // namespace heapbuddy
