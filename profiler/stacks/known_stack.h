#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include "profiler/symbols/call_paths.h"

namespace heapbuddy {

// A word of the stack that a walk depended on: a return address, or a saved frame or stack pointer.
// A return address also says what follows from the words up to it, counted from the outermost.
struct [[gnu::packed, gnu::aligned(4)]] StackWord {
  // The values of `fp_distance` that are no distance.
  static constexpr uint32_t kAnyFp = 0;
  static constexpr uint32_t kNoJoin = UINT32_MAX - 1;  // the outcome depends on more than fp
  static constexpr uint32_t kNoFrame = UINT32_MAX;     // a saved pointer, or a hidden frame

  uintptr_t value;
  uint32_t index;  // of its slot, in words from the lowest address of the stack
  PathId path;
  // `path` holds only for a walk that arrives here with fp so many words above the slot.
  uint32_t fp_distance;

  bool may_join() const { return fp_distance < kNoJoin; }
  bool is_frame() const { return fp_distance != kNoFrame; }

  bool operator==(const StackWord& other) const {
    return std::memcmp(this, &other, sizeof(other)) == 0;
  }
};

// The words that one thread's latest stack depended on, outermost first. The outer part of a stack
// rarely changes between two allocations. Checking its words is far cheaper than stepping through
// them, as no load waits for another, and they stay in the processor's cache.
class KnownStack {
 public:
  using Word = uintptr_t;

  // Words are compared and copied in groups of this many.
  static constexpr size_t kGroup = 4;
  // A StackWord can describe no slot of a larger stack.
  static constexpr uint64_t kMaxWords = StackWord::kNoJoin;

  const Word* lowest() const { return lowest_; }
  void set_lowest(const Word* lowest) { lowest_ = lowest; }
  const Word* slot_of(const StackWord& word) const { return lowest_ + word.index; }

  size_t size() const { return size_; }
  const StackWord& operator[](size_t index) const { return words_[index]; }

  // Whether the stack holds these words now. There is at least one.
  [[gnu::always_inline]] bool holds(const StackWord* first, size_t count) const {
    if (count < kGroup) [[unlikely]] {
      return holds(first[0]) && holds(first[count / 2]) && holds(first[count - 1]);
    }
    // The innermost come first, as they change most. The last group may overlap the one before.
    for (const StackWord* end = first + count; end > first + kGroup; end -= kGroup) {
      if (!holds_group(end - kGroup)) [[unlikely]] {
        return false;
      }
    }
    return holds_group(first);
  }

  // How many of the outermost words lie above `frame_pointer` and are unchanged.
  size_t count_unchanged(const Word* frame_pointer) const {
    size_t above = size_;
    while (above > 0 && slot_of(words_[above - 1]) <= frame_pointer) --above;
    size_t count = 0;
    while (count + kGroup <= above && holds_group(&words_[count])) count += kGroup;
    while (count < above && holds(words_[count])) ++count;
    return count;
  }

  // Puts back, from `start` on, words that were there before. It may read a group beyond them.
  [[gnu::always_inline]] void restore(size_t start, const StackWord* words, size_t count) {
    StackWord* const to = words_.data() + start;
    std::memcpy(to, words, kGroup * sizeof(StackWord));
    if (count > kGroup) {
      std::memcpy(to + kGroup, words + kGroup, (count - kGroup) * sizeof(StackWord));
    }
    size_ = start + count;
  }

  // Keeps `kept` words, and makes room for `more`. The room never shrinks.
  void truncate(size_t kept, size_t more = 0) {
    if (kept + more + kGroup > words_.size()) words_.resize(2 * (kept + more + kGroup));
    size_ = kept;
  }
  void push_back(const Word* slot, uint32_t fp_distance, PathId path) {
    words_[size_++] = {*slot, static_cast<uint32_t>(slot - lowest_), path, fp_distance};
  }

 private:
  [[gnu::always_inline]] bool holds(const StackWord& word) const {
    return __builtin_expect(*slot_of(word) == word.value, 1) != 0;
  }
  [[gnu::always_inline]] bool holds_group(const StackWord* words) const {
    return holds(words[0]) && holds(words[1]) && holds(words[2]) && holds(words[3]);
  }

  const Word* lowest_ = nullptr;
  size_t size_ = 0;
  std::vector<StackWord> words_;
};

}  // namespace heapbuddy
