#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "profiler/accounting/catalog.h"

namespace heapbuddy {

// A word of the stack that a walk depended on: a return address, or a saved rbp.
struct StackWord {
  const uintptr_t* slot;
  uintptr_t value;
};

// Whole stacks that one thread has walked before. The stack pointer is the sum of all frame sizes,
// so together with the allocated type it nearly identifies a stack, at no cost. A candidate counts
// only if every word that its walk depended on is the same again: the walk would then repeat
// itself.
class StackCache {
 public:
  struct Site {
    PathId path;
    ContextId context;
  };

  // Null for a miss. Valid until the cache next changes.
  [[gnu::always_inline]] const Site* find(const uintptr_t* frame_pointer, TypeId type) {
    for (uint32_t place = buckets_[bucket_of(frame_pointer, type)]; place != 0;) {
      Entry& entry = entry_at(place);
      // Equal frame pointers keep every offset inside the thread's stack.
      if (entry.frame_pointer == frame_pointer && entry.type == type && entry.matches()) {
        return &entry.site;
      }
      place = entry.next;
    }
    return nullptr;
  }

  // `words` are outermost first, and lie at or above the frame pointer.
  void add(const uintptr_t* frame_pointer, TypeId type, std::span<const StackWord> words,
           Site site);
  void clear();

  // Of all threads together.
  static size_t memory_bytes() { return all_bytes_; }

 private:
  static constexpr unsigned kBucketBits = 12;
  static constexpr size_t kGroup = 4;

  // Compared without a branch between them. A short last group repeats a word.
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
    uint32_t next;
    Site site;
    uint64_t group_count;

    WordGroup* groups() { return reinterpret_cast<WordGroup*>(this + 1); }

    // The group that differs moves to the front, to tell this stack from its neighbours at once.
    [[gnu::always_inline]] bool matches() {
      WordGroup* const first = groups();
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
    return (uint64_t{reinterpret_cast<uintptr_t>(frame_pointer)} << 16 ^ type) *
               0x9e3779b97f4a7c15 >>
           (64 - kBucketBits);
  }
  Entry& entry_at(uint32_t place) { return *reinterpret_cast<Entry*>(&arena_[place]); }

  void make_room();

  static inline std::atomic<size_t> all_bytes_{0};

  std::vector<uint64_t> arena_;
  size_t used_ = 1;  // place 0 ends a bucket's list
  std::array<uint32_t, 1 << kBucketBits> buckets_{};
};

}  // namespace heapbuddy
