#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "libheapbuddy/base/mapped_vector.h"
#include "libheapbuddy/format/records.h"
#include "profiler/stacks/known_stack.h"

namespace heapbuddy {

// The type of an allocated object.
struct ObjectType {
  uintptr_t key;  // stands for it until the UnwindRules' version changes
  TypeId id;
  uint64_t shape;  // whatever the caller wants back with a context
};

struct AllocationSite {
  uint64_t type_shape;
  ContextId context;
};

// The changes that one thread's walks have made to its KnownStack. An entry has the word at which
// its walk joined the known stack, and the words inward of that. It counts if the known stack has
// the same word with the same path, and the real stack holds both parts: the walk would then repeat
// itself. So an entry's size follows what changed and not the depth, and stacks whose recursion
// folds to one path share it.
//
// Between two allocations a real program pushes these entries out of the processor's cache. It also
// repeats itself, so the two entries that last came next are fetched meanwhile, and tried first.
class StackCache {
 public:
  using Word = uintptr_t;

  // Null for a miss. A hit brings `known` up to date, and is valid until the cache next changes.
  [[gnu::always_inline]] const AllocationSite* find(KnownStack& known, const Word* frame_pointer,
                                                    uintptr_t type_key) {
    Entry* entry = expected_;
    if (entry == nullptr) return nullptr;
    if (!entry->applies(known, frame_pointer, type_key)) [[unlikely]] {
      entry = search(known, frame_pointer, type_key);
      if (entry == nullptr) return nullptr;
    }
    latest_ = entry;
    expected_ = &entry_at(entry->successor);
    prefetch(expected_);
    prefetch(&entry_at(entry->earlier_successor), 2);
    known.restore(entry->join + 1, entry->words() + 1, entry->kept_count);
    return &entry->site;
  }

  // Where the change from `known` to the real stack is filed. `unchanged` is its count_unchanged().
  static uint64_t hash_of(const KnownStack& known, size_t unchanged, const Word* frame_pointer);

  // After a walk has updated `known`. The entry has its words from `join`, which must allow that,
  // up to `end`, which may lie past its size.
  void add(uint64_t hash, const KnownStack& known, size_t join, size_t end,
           const Word* frame_pointer, const ObjectType& type, ContextId context);
  void clear();

  // Of all threads together.
  static size_t memory_bytes() { return all_bytes_; }

 private:
  using Place = uint32_t;  // in the arena
  static constexpr Place kNowhere = 0;
  static constexpr size_t kCacheLineBytes = 64;

  // Followed in the arena by its words.
  struct Entry {
    const Word* frame_pointer;
    uintptr_t type_key;
    AllocationSite site;
    uint32_t join;  // the first word's place in the known stack
    uint16_t word_count;
    uint16_t kept_count;  // of those after the first
    Place successor;
    uint32_t hash;
    Place earlier_successor = kNowhere;

    const StackWord* words() const { return reinterpret_cast<const StackWord*>(this + 1); }

    // All but the words outward of the join. Equal frame pointers keep every read in a live frame.
    [[gnu::always_inline]] bool matches(const KnownStack& known, const Word* its_frame_pointer,
                                        uintptr_t its_type_key) const {
      return its_frame_pointer == frame_pointer && its_type_key == type_key &&
             join < known.size() && known[join] == *words() && known.holds(words(), word_count);
    }
    [[gnu::always_inline]] bool applies(const KnownStack& known, const Word* its_frame_pointer,
                                        uintptr_t its_type_key) const {
      return matches(known, its_frame_pointer, its_type_key) && known.holds(&known[0], join + 1);
    }

    void precede(Place next) { earlier_successor = std::exchange(successor, next); }
  };

  struct alignas(16) Unit {
    std::array<uint8_t, 16> bytes;
  };
  static size_t units_for(size_t words) {
    return (sizeof(Entry) + words * sizeof(StackWord) + sizeof(Unit) - 1) / sizeof(Unit);
  }

  // Entries whose hashes agree in their low bits, newest first. Each is a Place, beneath more bits
  // of the hash.
  struct alignas(32) Bucket {
    std::array<uint32_t, 8> ways;
  };

  Entry& entry_at(Place place) { return *reinterpret_cast<Entry*>(&arena_[place]); }

  // Most entries end within four lines.
  [[gnu::always_inline]] static void prefetch(const Entry* entry, size_t lines = 4) {
    for (size_t line = 0; line < lines; ++line) {
      __builtin_prefetch(reinterpret_cast<const char*>(entry) + line * kCacheLineBytes);
    }
  }

  Entry* search(const KnownStack& known, const Word* frame_pointer, uintptr_t type_key);
  void file(Place place);
  void make_room();

  static inline std::atomic<size_t> all_bytes_{0};

  // Null only while the cache is empty.
  Entry* latest_ = nullptr;
  Entry* expected_ = nullptr;
  MappedVector<Unit> arena_;
  std::vector<Bucket> buckets_;  // their number sets the arena's limit
  size_t peak_bytes_ = 0;
};

}  // namespace heapbuddy
