#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "libheapbuddy/base/mapped_vector.h"

namespace heapbuddy {

// A set of addresses, such as those that a heap walk saw: a bit for every 8 bytes, in the 64 kB
// regions that hold any. Its users mostly stay in one region for long, so the latest is remembered.
// Safe in a pause.
class AddressSet {
 public:
  void insert(uint64_t address) {
    if (address >> kRegionBits != latest_region_ && !select(address >> kRegionBits, true)) return;
    word_of(address) |= bit_of(address);
    ++size_;
  }

  bool contains(uint64_t address) {
    const uint64_t region = address >> kRegionBits;
    if (region != latest_region_ && (region == absent_region_ || !select(region, false))) {
      return false;
    }
    return (word_of(address) & bit_of(address)) != 0;
  }

  // Calls `visit(address)` for each, in ascending order within a region.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const auto [region, bitmap] : index_) {
      if (region == 0) continue;
      uint64_t start = region << kRegionBits;
      for (uint64_t word : bitmaps_[bitmap]) {
        for (; word != 0; word &= word - 1) visit(start + uint64_t{8} * std::countr_zero(word));
        start += uint64_t{8} * 64;
      }
    }
  }

  uint64_t size() const { return size_; }
  bool failed() const { return index_.failed() || bitmaps_.failed(); }

 private:
  static constexpr unsigned kRegionBits = 16;
  using Bitmap = std::array<uint64_t, (1 << kRegionBits) / 8 / 64>;

  struct IndexEntry {
    uint64_t region;  // 0 in an empty entry: no object lives in the first region
    size_t bitmap;
  };

  static uint64_t bit_of(uint64_t address) { return uint64_t{1} << (address / 8 % 64); }
  uint64_t& word_of(uint64_t address) { return (*latest_)[address / 8 / 64 % latest_->size()]; }

  static IndexEntry& entry_for(MappedVector<IndexEntry>& index, uint64_t region);
  bool select(uint64_t region, bool create);
  bool grow_index();

  MappedVector<IndexEntry> index_;
  MappedVector<Bitmap> bitmaps_;
  uint64_t latest_region_ = UINT64_MAX;
  uint64_t absent_region_ = UINT64_MAX;  // the latest that was looked for in vain
  Bitmap* latest_ = nullptr;
  uint64_t size_ = 0;
};

}  // namespace heapbuddy
