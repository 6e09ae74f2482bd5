#pragma once

#include <cstdint>

namespace heapbuddy {

// What the accounting asks of the collector. All of it is safe in a pause and on any thread.
class ManagedHeap {
 public:
  virtual ~ManagedHeap() = default;

  // Whether a minor collection can free a new object at that address. Such addresses form one
  // range.
  virtual bool is_in_nursery(uint64_t address) const = 0;

  // Aligned. It reads no metadata: Boehm may keep a string whose domain has been unloaded.
  virtual uint64_t size_of_string(uint64_t address) const = 0;

  // The memory that the collector holds for objects; 0 until it has told.
  virtual uint64_t size_bytes() const = 0;

  // The collector's own figure, bookkeeping included. The objects can never add up to more.
  virtual uint64_t total_bytes() const = 0;
};

}  // namespace heapbuddy
