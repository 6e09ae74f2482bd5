#pragma once

#include <cstdint>

#include "profiler/support/held_file.h"

namespace heapbuddy {

// The process's RSS. Its file stays open: opening it for each reading would fail at the limit on
// open files, and could make the program's own open() fail near it.
class ResidentMemory {
 public:
  ResidentMemory();

  // 0 if the kernel does not tell. Safe in a pause and on any thread.
  uint64_t bytes() const;

  // The highest that it has been; nothing if the kernel does not tell.
  std::optional<uint64_t> peak_bytes() const;

 private:
  HeldFile statm_;
  HeldFile status_;
  uint64_t page_bytes_;
};

}  // namespace heapbuddy
