#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "profiler/stacks/stack_cache.h"
#include "profiler/stacks/unwind_rules.h"
#include "profiler/symbols/context_table.h"

namespace heapbuddy {

// One thread's rule-based unwinder. It remembers the words of the stack that its previous walk
// depended on. The outer part of a stack rarely changes between two allocations, and checking
// those words is far cheaper than stepping through them, as no load waits for another.
class Unwinder {
 public:
  using Word = uintptr_t;

  // A trampoline's layout, or a call that may not be real, which holds only if Mono's walk finds
  // the same path.
  struct Guess {
    uintptr_t key;  // for the UnwindRules
    FrameRule rule;
  };

  Unwinder(UnwindRules& rules, ContextTable& contexts) : rules_(rules), contexts_(contexts) {}

  // No read leaves these bounds. A thread that runs on another stack gets no path.
  void set_stack(uintptr_t lowest, uintptr_t end);
  uintptr_t stack_lowest() const { return reinterpret_cast<uintptr_t>(lowest_); }
  uintptr_t stack_end() const { return reinterpret_cast<uintptr_t>(end_); }

  // Null, unless this stack was walked before for this type. Most allocations end here.
  [[gnu::always_inline]] const ContextId* recognize(const Word* frame_pointer, TypeId type) {
    return rules_.version() == version_ ? cache_.find(frame_pointer, type) : nullptr;
  }

  // False, unless the walk reached the thread's outermost frame.
  bool walk(HookFrame start);

  // These four are about the latest walk, which must have succeeded.
  std::vector<FrameId> frames(size_t max = SIZE_MAX) const;  // innermost first
  bool has_trampoline_after(size_t inner_frames) const;
  ContextId context_of(TypeId type) const;
  // The same, and lets recognize() find it, unless the walk made guesses.
  ContextId cache_context(const Word* frame_pointer, TypeId type);

  // Those that the latest walk made, whether or not it succeeded.
  const std::vector<Guess>& guesses() const { return guesses_; }

 private:
  struct Code {
    CodeKind kind;
    Word return_address;
  };

  // What follows from the stack's words from the outermost up to one of them.
  struct Outcome {
    Word fp;
    PathId path;
    FrameId frame : 22;  // of managed code
    CodeKind kind : 8;   // kUnknown for a word that is no return address
    bool depends_on_fp : 1;
  };

  // A frame of this walk that the previous one did not have.
  struct NewFrame {
    const Word* slot;
    const Word* saved_fp_slot;
    const Word* stored_top_slot;
    Word fp;
    FrameRule rule;
  };

  void forget();
  bool step_outward(HookFrame start);
  bool admit_call(Code caller, Code callee);
  void doubt_call(Code caller, Code callee);
  size_t count_unchanged() const;
  bool guess_trampoline(NewFrame& frame);
  void remember(size_t kept, size_t new_count);

  UnwindRules& rules_;
  ContextTable& contexts_;
  const Word* lowest_ = nullptr;
  const Word* end_ = nullptr;
  uint32_t version_ = 0;

  // Two parallel arrays, outermost frame first. The words have their own array so that checking
  // them touches little memory.
  std::vector<StackWord> known_words_;
  std::vector<Outcome> known_outcomes_;
  size_t known_count_ = 0;

  std::vector<NewFrame> new_frames_;  // innermost first
  std::vector<Guess> guesses_;
  StackCache cache_;
};

}  // namespace heapbuddy
