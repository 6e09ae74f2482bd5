#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "libheapbuddy/format/records.h"

namespace heapbuddy {

// A word of the stack that a walk depended on: a return address, or a saved frame or stack pointer.
struct StackWord {
  const uintptr_t* slot;
  uintptr_t value;
};

// Whole stacks that one thread has walked before. The stack pointer is the sum of all frame sizes,
// so together with the allocated type it nearly identifies a stack, at no cost. A candidate counts
// only if every word that its walk depended on is the same again: the walk would then repeat
// itself.
//
// Between two allocations a real program pushes these entries out of the processor's cache. It also
// repeats itself, so the entry that came next the last time is fetched meanwhile, and tried first.
class StackCache {
 public:
  // Null for a miss. Valid until the cache next changes.
  [[gnu::always_inline]] const ContextId* find(const uintptr_t* frame_pointer, TypeId type) {
    if (latest_ == kNowhere) return nullptr;
    Entry& latest = entry_at(latest_);
    if (!entry_at(latest.successor).matches(frame_pointer, type)) {
      const Place place = search(frame_pointer, type);
      if (place == kNowhere) return nullptr;
      set_successor(latest, place);
    }
    const Entry& found = entry_at(latest.successor);
    latest_ = latest.successor;
    if (found.successor != latest_) prefetch_successor(found);
    return &found.context;
  }

  // `words` are outermost first, and lie at or above the frame pointer.
  void add(const uintptr_t* frame_pointer, TypeId type, std::span<const StackWord> words,
           ContextId context);
  void clear();

  // Of all threads together.
  static size_t memory_bytes() { return all_bytes_; }

 private:
  using Place = uint32_t;  // in the arena
  static constexpr Place kNowhere = 0;
  static constexpr unsigned kBucketBits = 12;
  static constexpr size_t kGroup = 4;
  static constexpr size_t kCacheLineBytes = 64;

  // Four stack words, compared without a branch. A last group with fewer repeats one.
  struct WordGroup {
    std::array<uint16_t, kGroup> offsets;  // in words from the frame pointer
    std::array<uintptr_t, kGroup> values;

    bool matches(const uintptr_t* frame_pointer) const {
      return ((frame_pointer[offsets[0]] ^ values[0]) | (frame_pointer[offsets[1]] ^ values[1]) |
              (frame_pointer[offsets[2]] ^ values[2]) | (frame_pointer[offsets[3]] ^ values[3])) ==
             0;
    }
  };

  // Followed in the arena by its groups.
  struct Entry {
    const uintptr_t* frame_pointer;
    TypeId type;
    Place next_in_bucket;
    ContextId context;
    uint16_t group_count;
    uint16_t successor_bytes = 0;
    Place successor = kNowhere;  // set for every entry that has been added

    static size_t bytes_for(size_t groups) { return sizeof(Entry) + groups * sizeof(WordGroup); }
    WordGroup* groups() { return reinterpret_cast<WordGroup*>(this + 1); }

    // A group that differs is moved to the front, so that the next comparison with a similar stack
    // fails at once.
    [[gnu::always_inline]] bool matches(const uintptr_t* its_frame_pointer, TypeId its_type) {
      WordGroup* const first = groups();
      // Equal frame pointers keep every offset inside the thread's stack.
      if (its_frame_pointer != frame_pointer || its_type != type) return false;
      if (!first->matches(frame_pointer)) return false;
      for (WordGroup* group = first + 1; group != first + group_count; ++group) {
        if (!group->matches(frame_pointer)) [[unlikely]] {
          std::swap(*first, *group);
          return false;
        }
      }
      return true;
    }
  };

  static size_t bucket_of(const uintptr_t* frame_pointer, TypeId type) {
    const uint64_t key = uint64_t{reinterpret_cast<uintptr_t>(frame_pointer)} << 16 ^ type;
    return key * 0x9e3779b97f4a7c15 >> (64 - kBucketBits);
  }
  Entry& entry_at(Place place) { return *reinterpret_cast<Entry*>(&arena_[place]); }

  [[gnu::always_inline]] Place search(const uintptr_t* frame_pointer, TypeId type) {
    Place place = buckets_[bucket_of(frame_pointer, type)];
    while (place != kNowhere && !entry_at(place).matches(frame_pointer, type)) {
      place = entry_at(place).next_in_bucket;
    }
    return place;
  }

  void set_successor(Entry& entry, Place place) {
    entry.successor = place;
    entry.successor_bytes = static_cast<uint16_t>(Entry::bytes_for(entry_at(place).group_count));
  }

  [[gnu::always_inline]] void prefetch_successor(const Entry& entry) {
    const auto start = reinterpret_cast<uintptr_t>(&entry_at(entry.successor));
    for (uintptr_t line = start - start % kCacheLineBytes; line < start + entry.successor_bytes;
         line += kCacheLineBytes) {
      __builtin_prefetch(reinterpret_cast<const void*>(line));
    }
  }

  void make_room();

  static inline std::atomic<size_t> all_bytes_{0};

  std::vector<uint64_t> arena_;
  size_t used_ = kNowhere + 1;
  Place latest_ = kNowhere;  // found or added; nowhere only while the cache is empty
  std::array<Place, 1 << kBucketBits> buckets_{};
};

}  // namespace heapbuddy
