#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "libheapbuddy/base/mapped_vector.h"
#include "profiler/support/address_set.h"

namespace heapbuddy {

// The moves that SGen reported in one pause. No address is left twice in a pause, but an object
// moves twice if a major collection follows the minor. Safe in a pause.
class SgenMoves {
 public:
  void add(uint64_t from, uint64_t to) {
    moves_.push_back({from, to});
    sources_.insert(from);
    destinations_.insert(to);
  }

  // Call it after the last add().
  void build_index() {
    if (!slots_.extend_to(std::bit_ceil(2 * moves_.size() + 1))) return;
    for (uint32_t index = 0; index < moves_.size(); ++index) {
      slot_of(moves_[index].from) = index + 1;
    }
  }

  // Where the object that was at `address` when the pause began is now; 0 if it did not move.
  uint64_t destination_of(uint64_t address, bool may_move_twice) {
    if (!sources_.contains(address)) return 0;
    const uint32_t first = slot_of(address);
    const uint32_t second = may_move_twice ? slot_of(moves_[first - 1].to) : 0;
    return moves_[std::max(first, second) - 1].to;
  }

  // A major collection may move a survivor to where the minor before it has freed an object.
  bool is_destination(uint64_t address) { return destinations_.contains(address); }

  size_t size() const { return moves_.size(); }
  bool failed() const {
    return moves_.failed() || slots_.failed() || sources_.failed() || destinations_.failed();
  }

 private:
  struct Move {
    uint64_t from;
    uint64_t to;
  };

  uint32_t& slot_of(uint64_t from) {
    for (size_t place = from * 0x9e3779b97f4a7c15 >> 32;; ++place) {
      uint32_t& slot = slots_[place & (slots_.size() - 1)];
      if (slot == 0 || moves_[slot - 1].from == from) return slot;
    }
  }

  MappedVector<Move> moves_;
  MappedVector<uint32_t> slots_;  // an open hash table of indices plus one
  AddressSet sources_;            // most objects are dead, and this answers for them faster
  AddressSet destinations_;
};

}  // namespace heapbuddy
