#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "libheapbuddy/base/file.h"

namespace heapbuddy {

// Reads memory that may not be mapped, by passing it through a pipe: the kernel answers a bad
// address with an error, and no sandbox forbids that. For one thread. Safe in a pause.
class MemoryProbe {
 public:
  MemoryProbe();

  // False if no pipe could be opened. Nothing can be read then.
  explicit operator bool() const { return reader_ && writer_; }

  bool copy(uintptr_t address, void* destination, size_t bytes) const;

  template <class T>
  std::optional<T> read(uintptr_t address) const {
    T value{};
    return copy(address, &value, sizeof(value)) ? std::optional(value) : std::nullopt;
  }

 private:
  File reader_;
  File writer_;
};

}  // namespace heapbuddy
