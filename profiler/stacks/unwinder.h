#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "profiler/stacks/stack_cache.h"
#include "profiler/stacks/unwind_rules.h"
#include "profiler/symbols/context_table.h"

namespace heapbuddy {

// One thread's rule-based unwinder. It steps only through the frames that its KnownStack lacks, and
// its StackCache spares it most of that too.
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
  uintptr_t stack_lowest() const { return reinterpret_cast<uintptr_t>(known_.lowest()); }
  uintptr_t stack_end() const { return reinterpret_cast<uintptr_t>(end_); }

  // Null, unless a walk has made the same change for this type. Most allocations end here.
  [[gnu::always_inline]] const AllocationSite* recognize(const Word* frame_pointer,
                                                         uintptr_t type_key) {
    return rules_.version() == version_ ? cache_.find(known_, frame_pointer, type_key) : nullptr;
  }

  // False, unless the walk reached the thread's outermost frame.
  bool walk(HookFrame start);

  // These are about the latest walk, which must have succeeded.
  std::vector<FrameId> frames(size_t max = SIZE_MAX) const;  // innermost first
  bool has_trampoline_after(size_t inner_frames) const;
  // False if the path that it put together from earlier walks is not that of those frames.
  bool has_path_of(Frames frames) const;
  ContextId context_of(TypeId type) const;
  // The same, and lets recognize() find it, unless the walk made guesses.
  ContextId cache_context(const Word* frame_pointer, const ObjectType& type);

  // Those that the latest walk made, whether or not it succeeded.
  const std::vector<Guess>& guesses() const { return guesses_; }

 private:
  struct Code {
    CodeKind kind;
    Word return_address;
  };

  // A frame of this walk that the previous one did not have.
  struct NewFrame {
    const Word* slot;
    const Word* saved_fp_slot;
    const Word* stored_top_slot;
    Word fp;
    FrameRule rule;
    bool is_hidden = false;  // from Mono's walk, by a throw
  };

  void forget();
  PathId path() const { return known_[walked_count_ - 1].path; }
  // kUnknown for a word that stands for no frame.
  FrameRule rule_at(size_t index) const;
  size_t join_beyond(size_t frames) const;
  bool step_outward(HookFrame start, size_t kept);
  bool admit_call(Code caller, Code callee);
  bool hide_direct_caller(NewFrame& frame, Code callee, std::optional<Code>& open_throw);
  bool hide_thrower(NewFrame& frame, Code callee, std::optional<Code>& open_throw);
  void doubt_call(Code caller, Code callee);
  bool guess_trampoline(NewFrame& frame);
  void remember(size_t kept, size_t new_count, const Word* frame_pointer);

  UnwindRules& rules_;
  uint32_t version_ = 0;
  const Word* end_ = nullptr;
  KnownStack known_;
  StackCache cache_;
  ContextTable& contexts_;

  // Of the latest walk.
  size_t walked_count_ = 0;  // its words; those past known_.size() are still there to be read
  size_t join_ = 0;
  std::optional<uint64_t> hash_;      // nothing if it is not to be cached
  std::vector<NewFrame> new_frames_;  // innermost first
  std::vector<Guess> guesses_;
};

}  // namespace heapbuddy
