#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "libheapbuddy/base/mapped_vector.h"

namespace heapbuddy {

// A hash table from numbers other than 0, for one thread. It never calls malloc, and fails as a
// MappedVector does.
template <class Value>
class MappedMap {
 public:
  // Adds a zeroed value if there is none. The reference lasts until the next addition.
  Value& operator[](uint64_t key) {
    if (size_ * 2 >= slots_.size() && !grow()) [[unlikely]] {
      return spare_;
    }
    Slot& slot = slots_[place_of(slots_, key)];
    if (slot.key == 0) ++size_;
    slot.key = key;
    return slot.value;
  }

  // Null if there is none.
  const Value* find(uint64_t key) const {
    if (slots_.empty()) return nullptr;
    const Slot& slot = slots_[place_of(slots_, key)];
    return slot.key != 0 ? &slot.value : nullptr;
  }

  // Calls `visit(key, value)` for each, in no particular order.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const Slot& slot : slots_) {
      if (slot.key != 0) visit(slot.key, slot.value);
    }
  }

  size_t size() const { return size_; }
  bool failed() const { return has_failed_; }

 private:
  struct Slot {
    uint64_t key;
    Value value;
  };

  static size_t place_of(const MappedVector<Slot>& slots, uint64_t key) {
    const size_t mask = slots.size() - 1;
    size_t place = ((key ^ key >> 32) * 0x9e3779b97f4a7c15 >> 32) & mask;
    while (slots[place].key != key && slots[place].key != 0) place = (place + 1) & mask;
    return place;
  }

  [[gnu::noinline]] bool grow() {
    constexpr size_t kFirstSlots = 1024;
    MappedVector<Slot> larger;
    has_failed_ = has_failed_ || !larger.extend_to(std::max(kFirstSlots, slots_.size() * 2));
    if (has_failed_) return false;
    for (const Slot& slot : slots_) {
      if (slot.key != 0) larger[place_of(larger, slot.key)] = slot;
    }
    slots_.swap(larger);
    return true;
  }

  MappedVector<Slot> slots_;
  size_t size_ = 0;
  bool has_failed_ = false;
  Value spare_{};
};

}  // namespace heapbuddy
