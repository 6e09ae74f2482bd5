#pragma once

#include "profiler/accounting/managed_heap.h"
#include "profiler/support/world_stopped.h"

namespace heapbuddy {

struct WorldStoppedForTests {
  static WorldStopped make() { return {}; }
};

namespace test {

// Stands in for a collector, so that the accounting runs without Mono.
struct FakeHeap : ManagedHeap {
  uint64_t nursery_start = 0;
  uint64_t nursery_end = 0;
  uint64_t string_bytes = 24;
  uint64_t bytes = uint64_t{1} << 30;

  bool is_in_nursery(uint64_t address) const override {
    return address >= nursery_start && address < nursery_end;
  }
  uint64_t size_of_string(uint64_t /*address*/) const override { return string_bytes; }
  uint64_t size_bytes() const override { return bytes; }
  uint64_t total_bytes() const override { return bytes; }
};

}  // namespace test
}  // namespace heapbuddy
