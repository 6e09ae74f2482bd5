#include "profiler/stacks/unwinder.h"

namespace heapbuddy {

void Unwinder::set_stack(uintptr_t lowest, uintptr_t end) {
  lowest_ = reinterpret_cast<const Word*>(lowest);
  end_ = reinterpret_cast<const Word*>(end);
  forget();
}

void Unwinder::forget() {
  known_count_ = 0;
  cache_.clear();
}

bool Unwinder::walk(HookFrame start) {
  // The previous walk's words may rest on a guess that proved wrong.
  if (!guesses_.empty()) known_count_ = 0;
  guesses_.clear();
  if (start.pointer() < lowest_ || start.pointer() + 1 >= end_) return false;
  if (const uint32_t version = rules_.version(); version != version_) {
    version_ = version;
    forget();
  }
  return step_outward(start);
}

std::vector<FrameId> Unwinder::frames(size_t max) const {
  std::vector<FrameId> frames;
  for (size_t index = known_count_; index-- > 0 && frames.size() < max;) {
    const Outcome& outcome = known_outcomes_[index];
    if (outcome.kind == CodeKind::kManaged) frames.push_back(outcome.frame);
  }
  return frames;
}

bool Unwinder::has_trampoline_after(size_t inner_frames) const {
  size_t frames = 0;
  for (size_t index = known_count_; index-- > 0 && frames <= inner_frames;) {
    const CodeKind kind = known_outcomes_[index].kind;
    if (kind == CodeKind::kTrampoline && frames == inner_frames) return true;
    if (kind == CodeKind::kManaged) ++frames;
  }
  return false;
}

ContextId Unwinder::context_of(TypeId type) const {
  const auto context = contexts_.context_of(known_outcomes_[known_count_ - 1].path, type);
  return context ? *context
                 : contexts_.overflow_context(frames(ContextTable::kOverflowFrames), type);
}

ContextId Unwinder::cache_context(const Word* frame_pointer, TypeId type) {
  const ContextId context = context_of(type);
  if (!guesses_.empty()) return context;
  size_t count = known_count_;
  if (known_outcomes_[count - 1].depends_on_fp) {
    known_words_[count++] = {frame_pointer, *frame_pointer};
  }
  cache_.add(frame_pointer, type, {known_words_.data(), count}, context);
  return context;
}

bool Unwinder::step_outward(HookFrame start) {
  const Word* slot = start.pointer() + 1;
  const Word* sp = start.end();
  Word fp = *start.pointer();
  Code callee = {CodeKind::kNative, 0};
  size_t kept = count_unchanged();
  for (size_t new_count = 0;; ++new_count) {
    while (kept > 0 && known_words_[kept - 1].slot < slot) --kept;
    if (kept > 0 && known_words_[kept - 1].slot == slot) {
      const Outcome& known = known_outcomes_[kept - 1];
      // On arm64 the slot does not tell the stack pointer, from which native frames are measured.
      const bool may_join = known.kind != CodeKind::kUnknown &&
                            (kCallsPushReturnAddress || known.kind != CodeKind::kNative);
      if (may_join && (!known.depends_on_fp || known.fp == fp)) {
        if (!admit_call({known.kind, code_address(*slot)}, callee)) return false;
        remember(kept, new_count);
        return true;
      }
    }

    if (new_count == new_frames_.size()) [[unlikely]] {
      new_frames_.resize(2 * new_count + 64);
    }
    NewFrame& frame = new_frames_[new_count];
    frame = {slot, nullptr, nullptr, fp, rules_.rule_for(code_address(*slot))};
    if (frame.rule.kind != CodeKind::kManaged && frame.rule.kind != CodeKind::kNative &&
        frame.rule.kind != CodeKind::kWrapper) [[unlikely]] {
      if (frame.rule.kind == CodeKind::kOutermost) {
        remember(0, new_count + 1);
        return true;
      }
      if (!guess_trampoline(frame)) return false;
    }
    const FrameRule rule = frame.rule;
    if (!admit_call({rule.kind, code_address(*slot)}, callee)) return false;

    const Word* const base = rule.is_from_fp ? reinterpret_cast<const Word*>(fp) : sp;
    const Word* top = base + rule.words_to_top;
    if (rule.is_realigned) [[unlikely]] {
      if (base <= slot + rule.words_to_top || base >= end_) return false;
      frame.stored_top_slot = base - rule.words_to_top;
      frame.saved_fp_slot = base;
      top = reinterpret_cast<const Word*>(*frame.stored_top_slot);
      fp = *base;
      if (top <= base + 1) return false;
    }
    if (base <= slot || top <= base || top > end_) return false;
    if (rule.fp_words_below_top != 0) {
      frame.saved_fp_slot = top - rule.fp_words_below_top;
      if (frame.saved_fp_slot <= slot) return false;
      fp = *frame.saved_fp_slot;
    }
    callee = {rule.kind, code_address(*slot)};
    sp = rule.caller_sp(top);
    slot = top - 1;
  }
}

// For a fault or a Thread.Abort, Mono's signal handler makes up a call from the interrupted code
// into native code, with no frame of the expected size above it. Managed code makes no such call
// itself. Wrappers do, so each of theirs is a guess until Mono's walk has confirmed it.
//
// On arm64 the same goes for each call of a trampoline. They all look alike there, and Mono's walk
// passes through the one that throws only if a wrapper called it.
inline bool Unwinder::admit_call(Code caller, Code callee) {
  if (!kCallsPushReturnAddress && callee.kind == CodeKind::kTrampoline) {
    doubt_call(caller, callee);
    return caller.kind != CodeKind::kNative;  // whose stack pointer is not known
  }
  if (callee.kind != CodeKind::kNative) return true;
  if (caller.kind == CodeKind::kWrapper) doubt_call(caller, callee);
  return caller.kind != CodeKind::kManaged;
}

inline void Unwinder::doubt_call(Code caller, Code callee) {
  const uintptr_t call = UnwindRules::key_of_call(caller.return_address, callee.return_address);
  if (!rules_.has(call)) guesses_.push_back({call, FrameRule::bare(CodeKind::kWrapper)});
}

// Slots below the stack pointer are read too. They are inside this thread's stack, and the walk
// passes over them whatever they hold.
size_t Unwinder::count_unchanged() const {
  const StackWord* const words = known_words_.data();
  const auto change_at = [&](size_t index) { return *words[index].slot ^ words[index].value; };
  size_t count = 0;
  while (count + 4 <= known_count_ && (change_at(count) | change_at(count + 1) |
                                       change_at(count + 2) | change_at(count + 3)) == 0) {
    count += 4;
  }
  while (count < known_count_ && change_at(count) == 0) ++count;
  return count;
}

// Mono's compile and class-initialisation trampolines keep a frame pointer. On x86-64 it is a fixed
// distance above the stack pointer, and others, such as the one that throws, have none, and must
// not pass for these.
bool Unwinder::guess_trampoline(NewFrame& frame) {
  const uintptr_t words_to_top = (frame.fp - reinterpret_cast<uintptr_t>(frame.slot)) / 8 + 1;
  const auto words = static_cast<uint32_t>(std::min<uintptr_t>(words_to_top, UINT32_MAX));
  const FrameLayout layout =
      kCallsPushReturnAddress ? FrameLayout{false, words, 2} : kFramePointerLayout;
  if (frame.rule.kind == CodeKind::kTrampoline) {
    return frame.rule.words_to_top == layout.words_to_top;
  }
  if (frame.rule.kind != CodeKind::kUnknown) return false;

  frame.rule = FrameRule::of(CodeKind::kTrampoline, layout);
  guesses_.push_back({code_address(*frame.slot), frame.rule});
  return frame.rule.kind == CodeKind::kTrampoline;
}

void Unwinder::remember(size_t kept, size_t new_count) {
  // Each frame adds at most three words, and the fp that the walk started with adds one.
  if (const size_t max = kept + 3 * new_count + 1; max > known_words_.size()) [[unlikely]] {
    known_words_.resize(2 * max);
    known_outcomes_.resize(known_words_.size());
  }
  PathId path = kept > 0 ? known_outcomes_[kept - 1].path : kEmptyStack;
  bool depends_on_fp = kept > 0 && known_outcomes_[kept - 1].depends_on_fp;
  const auto depend_on = [&](const Word* slot) {
    known_words_[kept] = {slot, *slot};
    known_outcomes_[kept++].kind = CodeKind::kUnknown;
  };
  while (new_count > 0) {
    const NewFrame& frame = new_frames_[--new_count];
    if (depends_on_fp && frame.saved_fp_slot != nullptr) {
      depend_on(frame.saved_fp_slot);
      depends_on_fp = false;
    }
    if (frame.stored_top_slot != nullptr) depend_on(frame.stored_top_slot);
    depends_on_fp |= frame.rule.is_from_fp;
    if (frame.rule.kind == CodeKind::kManaged) path = contexts_.extend(path, frame.rule.frame);
    known_words_[kept] = {frame.slot, *frame.slot};
    known_outcomes_[kept++] = {frame.fp, path, static_cast<FrameId>(frame.rule.frame),
                               frame.rule.kind, depends_on_fp};
  }
  known_count_ = kept;
}

}  // namespace heapbuddy
