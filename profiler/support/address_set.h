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
  // A member's place in the bitmaps, which names it in half the room of its address.
  using Slot = uint32_t;
  static constexpr Slot kNoSlot = UINT32_MAX;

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

  // kNoSlot unless it is a member.
  Slot slot_of(uint64_t address) {
    if (address % 8 != 0 || !contains(address)) return kNoSlot;
    return static_cast<Slot>(latest_ - bitmaps_.data()) << kSlotBits |
           address / 8 % (1 << kSlotBits);
  }
  uint64_t address_at(Slot slot) const {
    return regions_[slot >> kSlotBits] << kRegionBits | uint64_t{slot} % (1 << kSlotBits) * 8;
  }

  // Numbers the members from 0, without gaps. None may be added afterwards.
  void number();
  uint32_t number_of(Slot slot) const {
    const uint64_t word = bitmaps_[slot >> kSlotBits][slot / 64 % Bitmap().size()];
    return numbers_[slot / 64] + std::popcount(word & ((uint64_t{1} << slot % 64) - 1));
  }

  // Calls `visit(address)` for each, in ascending order within a region.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (size_t bitmap = 0; bitmap < bitmaps_.size(); ++bitmap) {
      uint64_t start = regions_[bitmap] << kRegionBits;
      for (uint64_t word : bitmaps_[bitmap]) {
        for (; word != 0; word &= word - 1) visit(start + uint64_t{8} * std::countr_zero(word));
        start += uint64_t{8} * 64;
      }
    }
  }

  uint64_t size() const { return size_; }
  bool failed() const {
    return index_.failed() || bitmaps_.failed() || regions_.failed() || numbers_.failed();
  }
  // Whether the members lie in so few regions, 32 GB of them, that each has a slot.
  bool has_slots() const { return bitmaps_.size() < kNoSlot >> kSlotBits; }

 private:
  static constexpr unsigned kRegionBits = 16;
  static constexpr unsigned kSlotBits = kRegionBits - 3;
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
  MappedVector<uint64_t> regions_;  // of each bitmap
  MappedVector<uint32_t> numbers_;  // of the first member in each word of the bitmaps
  uint64_t latest_region_ = UINT64_MAX;
  uint64_t absent_region_ = UINT64_MAX;  // the latest that was looked for in vain
  Bitmap* latest_ = nullptr;
  uint64_t size_ = 0;
};

}  // namespace heapbuddy
