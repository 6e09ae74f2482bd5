#pragma once

#include <cstdint>

namespace heapbuddy {

// The size of a reference. Addresses and sizes of objects are multiples of it.
constexpr uint64_t kWordBytes = 8;
// What an array has before its elements.
constexpr uint64_t kArrayHeaderBytes = 4 * kWordBytes;

// An object takes its size rounded up to a word, and every report counts that.
constexpr uint64_t aligned_size(uint64_t bytes) { return (bytes + kWordBytes - 1) & -kWordBytes; }

}  // namespace heapbuddy
