#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace heapbuddy {

// A key for two ids. It is never zero.
inline uint64_t pair_key(uint32_t first, uint32_t second) {
  return (uint64_t{first} + 1) << 32 | second;
}

// A map of 64-bit words that any number of threads read without a lock or a write, while one at a
// time, holding its owner's lock, changes it. Zero is no key, and as a value it means "absent".
//
// A reader may miss what is being added or moved. So a miss means "take the lock and look again",
// never "not there". Keys are compared whole: a collision of hashes merges nothing.
class SharedMap {
 public:
  SharedMap();
  SharedMap(const SharedMap&) = delete;
  SharedMap& operator=(const SharedMap&) = delete;

  uint64_t find(uint64_t key) const {
    const Table table(table_.load(std::memory_order_acquire));
    for (size_t index = table.home_of(key);; index = (index + 1) & table.mask()) {
      const Slot& slot = table.slots()[index];
      const uint64_t found = slot.key.load(std::memory_order_acquire);
      if (found == key) [[likely]] {
        return slot.value.load(std::memory_order_acquire);
      }
      if (found == 0) return 0;
    }
  }

  // These need the owner's lock. set() throws std::bad_alloc.
  void set(uint64_t key, uint64_t value);
  void clear();
  void release();  // empties it, and gives its memory back
  size_t size() const { return used_; }

  size_t memory_bytes() const { return Table(table_.load(std::memory_order_relaxed)).bytes(); }

 private:
  struct Slot {
    std::atomic<uint64_t> key;
    std::atomic<uint64_t> value;
  };

  // The slots' address, with the hash's shift in its low bits: one load gives a reader both.
  class Table {
   public:
    explicit Table(uintptr_t word) : word_(word) {}
    static Table allocate(size_t min_slots);

    uintptr_t word() const { return word_; }
    Slot* slots() const { return reinterpret_cast<Slot*>(word_ & ~kShiftBits); }
    size_t mask() const { return UINT64_MAX >> (word_ & kShiftBits); }
    size_t bytes() const { return (mask() + 1) * sizeof(Slot); }
    size_t home_of(uint64_t key) const { return key * 0x9e3779b97f4a7c15 >> (word_ & kShiftBits); }

    // True if the key is new.
    bool store(uint64_t key, uint64_t value) const;

   private:
    static constexpr uintptr_t kShiftBits = 63;
    uintptr_t word_;
  };

  void rebuild();

  std::atomic<uintptr_t> table_;
  size_t used_ = 0;  // keys, with or without a value
};

}  // namespace heapbuddy
