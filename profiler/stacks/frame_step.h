#pragma once

#include <cstdint>

#include "profiler/stacks/frame_rule.h"
#include "profiler/stacks/hook_frame.h"

namespace heapbuddy {

// Where a walk stands. Both unwinders move by its one step.
struct FramePosition {
  using Word = uintptr_t;

  const Word* slot;  // of a return address
  const Word* sp;
  Word fp;
  // The words besides return addresses that the latest step read; null if it read none.
  const Word* saved_fp_slot = nullptr;
  const Word* stored_top_slot = nullptr;

  explicit FramePosition(HookFrame start)
      : slot(start.pointer() + 1), sp(start.end()), fp(*start.pointer()) {}

  uintptr_t return_address() const { return code_address(*slot); }

  // Moves to the caller by the rule of return_address(). False if that would not lead outward, or
  // would leave the stack, which ends at `end`; nothing outside it is read.
  [[gnu::always_inline]] bool step(FrameRule rule, const Word* end) {
    saved_fp_slot = stored_top_slot = nullptr;
    const Word* const base = rule.is_from_fp ? reinterpret_cast<const Word*>(fp) : sp;
    if (base <= slot || base >= end || reinterpret_cast<Word>(base) % sizeof(Word) != 0) {
      return false;
    }
    const Word* top = base + rule.words_to_top;
    if (rule.is_realigned) [[unlikely]] {
      if (base <= slot + rule.words_to_top) return false;
      stored_top_slot = base - rule.words_to_top;
      saved_fp_slot = base;
      top = reinterpret_cast<const Word*>(*stored_top_slot);
      if (top <= base + 1 || *stored_top_slot % sizeof(Word) != 0) return false;
    }
    if (top <= base || top > end) return false;
    if (rule.fp_words_below_top != 0) {
      saved_fp_slot = top - rule.fp_words_below_top;
      if (saved_fp_slot <= slot) return false;
    }
    if (saved_fp_slot != nullptr) fp = *saved_fp_slot;
    sp = rule.caller_sp(top);
    slot = top - 1;
    return true;
  }
};

}  // namespace heapbuddy
