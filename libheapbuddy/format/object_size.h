#pragma once

#include <cstdint>

namespace heapbuddy {

// An object takes its size rounded up to 8 bytes, and every report counts that.
constexpr uint64_t aligned_size(uint64_t bytes) { return (bytes + 7) & ~uint64_t{7}; }

}  // namespace heapbuddy
