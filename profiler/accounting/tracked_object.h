#pragma once

#include <cstdint>

#include "libheapbuddy/format/limits.h"
#include "libheapbuddy/format/records.h"

namespace heapbuddy {

// How many objects a recorded one stands for. Under sampling that is rarely a whole number; a coin
// tossed at the allocation rounds it, so that counters stay integers and estimates unbiased.
enum class Weighting : uint8_t { kItself, kRoundedDown, kRoundedUp };

// All that the module keeps for one object, from its allocation to its death.
struct [[gnu::packed, gnu::aligned(4)]] TrackedObject {
  uint64_t address : 48;
  uint64_t size_high : 13;
  Weighting weighting : 2;
  // Mono announces an interned string before it sets the length, so the size must be read again.
  bool is_unsized : 1;
  uint32_t size_low;
  ContextId context : 22;
  uint32_t birth_step : 10;  // when in its epoch it was born, by the BirthClock
  uint32_t birth_epoch;

  uint64_t size() const { return uint64_t{size_high} << 32 | size_low; }
  void set_size(uint64_t bytes) {
    size_high = bytes >> 32;
    size_low = static_cast<uint32_t>(bytes);
  }
};
static_assert(sizeof(TrackedObject) == 20);
static_assert(kMaxContexts < 1 << 22);

}  // namespace heapbuddy
