#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "libheapbuddy/format/collector_traits.h"

namespace heapbuddy {

// SGen's private mark bits, which tell which old objects survive a major collection at a tenth of
// the cost of a heap walk. They hold at the same moment as SgenHeader's bits. Each reading checks a
// size that lies beside the bit, and MarkBitCheck compares the outcome with a walk.
class SgenMarks {
 public:
  // kUnreadable if the memory there is not what it should be.
  enum class Mark : uint8_t { kClear, kSet, kUnreadable };

  Mark mark_of(uint64_t address, uint64_t size) const {
    if (sizeof(void*) != 8) return Mark::kUnreadable;
    if (is_large(size)) {
      // A large object has a header before it, with its size; the mark is that word's low bit.
      const uint64_t sized = *reinterpret_cast<const uint64_t*>(address - kLargeSizeBeforeObject);
      return (sized & ~uint64_t{1}) == size ? static_cast<Mark>(sized & 1) : Mark::kUnreadable;
    }
    // A block starts with the size of its slots, and has a bit for every 8 bytes.
    const uint64_t offset = address & (block_bytes_ - 1);
    const auto* const block = reinterpret_cast<const uint8_t*>(address - offset);
    const uint64_t slot_bytes = *reinterpret_cast<const uint16_t*>(block);
    if (slot_bytes < size || slot_bytes > 2 * size) return Mark::kUnreadable;
    const auto bit_at = [&](uint64_t place) {
      return (block[kMarksInBlock + place / 64] >> (place / 8 % 8) & 1) != 0;
    };
    // Only an object's first word is marked, and every object has at least two. A mark on the
    // second means that this is not the expected layout.
    return bit_at(offset + 8) ? Mark::kUnreadable : static_cast<Mark>(bit_at(offset));
  }

  static bool is_large(uint64_t size) { return size > kMaxSmallObjectBytes; }
  uint64_t block_of(uint64_t address) const { return address & ~(block_bytes_ - 1); }

 private:
  static constexpr uint64_t kLargeSizeBeforeObject = 16;
  static constexpr uint64_t kMarksInBlock = 40;

  uint64_t block_bytes_ = std::max<uint64_t>(16384, sysconf(_SC_PAGESIZE));
};

}  // namespace heapbuddy
