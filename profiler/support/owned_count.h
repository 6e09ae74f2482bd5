#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>

namespace heapbuddy {

// A count that one thread adds to and any may read. It needs no locked instruction.
class OwnedCount {
 public:
  void add(uint64_t amount = 1) { set(get() + amount); }
  void set(uint64_t value) { value_.store(value, std::memory_order_relaxed); }
  uint64_t get() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_{0};
};

}  // namespace heapbuddy
