#pragma once

#include <cstdint>

// SGen's private use of an object's first word. The bits are set only between the end of copying
// and the end of a collection, which is when Mono reports its roots. SgenSurvivors::apply_walk()
// checks the outcome against heap walks.
namespace heapbuddy {

class SgenHeader {
 public:
  explicit SgenHeader(uint64_t address) : word_(*reinterpret_cast<const uintptr_t*>(address)) {}

  bool has_moved() const { return (word_ & 1) != 0; }
  uint64_t new_address() const { return word_ & ~uintptr_t{7}; }
  bool is_pinned() const { return (word_ & 2) != 0; }

 private:
  uintptr_t word_;
};

}  // namespace heapbuddy
