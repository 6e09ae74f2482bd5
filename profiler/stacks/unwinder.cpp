#include "profiler/stacks/unwinder.h"

#include <algorithm>
#include <utility>

#include "profiler/stacks/frame_step.h"

namespace heapbuddy {

void Unwinder::set_stack(uintptr_t lowest, uintptr_t end) {
  end_ = reinterpret_cast<const Word*>(end);
  const uint64_t words = std::min<uint64_t>((end - lowest) / sizeof(Word), KnownStack::kMaxWords);
  known_.set_lowest(end_ - words);
  forget();
}

void Unwinder::forget() {
  known_.truncate(0);
  cache_.clear();
}

bool Unwinder::walk(HookFrame start) {
  guesses_.clear();
  if (start.pointer() < known_.lowest() || start.pointer() + 1 >= end_) return false;
  const uint32_t version = rules_.version();
  // A type that the caller looked up before the version changed may be out of date.
  const bool is_current = std::exchange(version_, version) == version;
  if (!is_current) forget();
  const size_t unchanged = known_.count_unchanged(start.pointer());
  hash_ = StackCache::hash_of(known_, unchanged, start.pointer());
  if (!step_outward(start, unchanged)) return false;
  if (!guesses_.empty()) known_.truncate(0);
  if (!guesses_.empty() || !is_current) hash_.reset();
  return true;
}

FrameRule Unwinder::rule_at(size_t index) const {
  return known_[index].is_frame() ? rules_.rule_for(code_address(known_[index].value))
                                  : FrameRule::bare(CodeKind::kUnknown);
}

std::vector<FrameId> Unwinder::frames(size_t max) const {
  std::vector<FrameId> frames;
  frames.reserve(std::min(max, walked_count_));
  for (size_t index = walked_count_; index-- > 0 && frames.size() < max;) {
    const FrameRule rule = rule_at(index);
    if (rule.kind == CodeKind::kManaged) frames.push_back(rule.frame);
  }
  return frames;
}

bool Unwinder::has_trampoline_after(size_t inner_frames) const {
  size_t frames = 0;
  for (size_t index = walked_count_; index-- > 0 && frames <= inner_frames;) {
    const CodeKind kind = rule_at(index).kind;
    if (kind == CodeKind::kTrampoline && frames == inner_frames) return true;
    if (kind == CodeKind::kManaged) ++frames;
  }
  return false;
}

// The step that fills the table of paths is answered once and not kept, so overflow proves nothing.
bool Unwinder::has_path_of(Frames frames) const {
  PathId expected = kEmptyStack;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    expected = contexts_.extend(expected, *frame);
  }
  return expected == path() || expected == kOverflowStack || path() == kOverflowStack;
}

ContextId Unwinder::context_of(TypeId type) const {
  const std::optional<ContextId> context = contexts_.context_of(path(), type);
  return context ? *context
                 : contexts_.overflow_context(frames(ContextTable::kOverflowFrames), type);
}

ContextId Unwinder::cache_context(const Word* frame_pointer, const ObjectType& type) {
  const std::optional<ContextId> listed = contexts_.context_of(path(), type.id);
  const ContextId context = listed ? *listed : context_of(type.id);
  if (!hash_) return context;
  // An overflow context follows from frames and not from a path, so its entry must hold them all.
  const size_t join = listed ? join_ : std::min(join_, join_beyond(ContextTable::kOverflowFrames));
  cache_.add(*hash_, known_, join, walked_count_, frame_pointer, type, context);
  return context;
}

// The innermost word that allows a join and has so many frames inward of it, or else the outermost.
size_t Unwinder::join_beyond(size_t frames) const {
  size_t index = walked_count_ - 1;
  for (; index > 0 && (frames > 0 || !known_[index].may_join()); --index) {
    if (frames > 0 && rule_at(index).kind == CodeKind::kManaged) --frames;
  }
  return index;
}

bool Unwinder::step_outward(HookFrame start, size_t kept) {
  FramePosition at(start);
  Code callee = {CodeKind::kNative, 0};
  std::optional<Code> open_throw;
  for (size_t new_count = 0;; ++new_count) {
    if (new_count == new_frames_.size()) [[unlikely]] {
      new_frames_.resize(2 * new_count + 64);
    }
    NewFrame& frame = new_frames_[new_count];
    const Word* const slot = at.slot;
    // GCC would copy a whole NewFrame through the stack, and stall on reading it back.
    frame.slot = slot;
    frame.saved_fp_slot = frame.stored_top_slot = nullptr;
    frame.fp = at.fp;
    frame.rule = rules_.rule_for(code_address(*slot));
    frame.is_hidden = false;

    if (callee.kind == CodeKind::kNative && frame.rule.kind == CodeKind::kManaged) [[unlikely]] {
      if (!hide_direct_caller(frame, callee, open_throw)) return false;
    } else if (open_throw && !hide_thrower(frame, callee, open_throw)) [[unlikely]] {
      return false;
    }

    while (kept > 0 && known_.slot_of(known_[kept - 1]) < slot) --kept;
    if (!open_throw && kept > 0 && known_.slot_of(known_[kept - 1]) == slot) {
      const StackWord& known = known_[kept - 1];
      if (known.may_join() && (known.fp_distance == StackWord::kAnyFp ||
                               reinterpret_cast<Word>(slot + known.fp_distance) == at.fp)) {
        if (!admit_call({frame.rule.kind, code_address(*slot)}, callee)) return false;
        remember(kept, new_count, start.pointer());
        return true;
      }
    }

    if (frame.rule.kind != CodeKind::kManaged && frame.rule.kind != CodeKind::kNative &&
        frame.rule.kind != CodeKind::kWrapper) [[unlikely]] {
      if (frame.rule.kind == CodeKind::kOutermost) {
        remember(0, new_count + 1, start.pointer());
        return true;
      }
      if (frame.rule.kind == CodeKind::kThrow) {
        open_throw = {CodeKind::kThrow, *slot};
      } else if (!guess_trampoline(frame)) {
        return false;
      }
    }
    const Code caller = {frame.rule.kind, code_address(*slot)};
    if (!admit_call(caller, callee) || !at.step(frame.rule, end_)) return false;
    frame.saved_fp_slot = at.saved_fp_slot;
    frame.stored_top_slot = at.stored_top_slot;
    callee = caller;
  }
}

// For a fault or a Thread.Abort, Mono's signal handler makes up a call from the interrupted code
// into native code, with no frame of the expected size above it. So each call from a wrapper into
// native code is a guess until Mono's walk has confirmed it.
//
// On arm64 the same goes for each call of a trampoline. They all look alike there, and Mono's walk
// passes through the one that throws only if a wrapper called it.
inline bool Unwinder::admit_call(Code caller, Code callee) {
  if (!kCallsPushReturnAddress && callee.kind == CodeKind::kTrampoline) {
    doubt_call(caller, callee);
    return caller.kind != CodeKind::kNative;  // whose stack pointer is not known
  }
  if (callee.kind == CodeKind::kNative && caller.kind == CodeKind::kWrapper) {
    doubt_call(caller, callee);
  }
  return true;
}

// To make one of the framework's exceptions, managed code calls the runtime with no wrapper, and
// Mono's walk loses the same frames as in a throw. A call that a signal handler made up seldom
// returns to just after a call instruction, and if it does, Mono's walk will not confirm it.
bool Unwinder::hide_direct_caller(NewFrame& frame, Code callee, std::optional<Code>& open_throw) {
  if (!frame.rule.follows_call || open_throw) return false;
  doubt_call({frame.rule.kind, code_address(*frame.slot)}, callee);
  open_throw = {CodeKind::kThrow, callee.return_address};
  frame.is_hidden = true;
  return true;
}

// Mono's walk cannot pass the trampoline that throws. It resumes where managed code last called
// into the runtime or native code, and the frames in between are left out here too. Each such pair
// is a guess until Mono's walk has confirmed it. False for a wrapper that throws, as that may
// itself be the place.
bool Unwinder::hide_thrower(NewFrame& frame, Code callee, std::optional<Code>& open_throw) {
  const CodeKind kind = frame.rule.kind;
  if (callee.kind == CodeKind::kThrow && kind != CodeKind::kManaged) return false;
  frame.is_hidden = kind == CodeKind::kManaged || kind == CodeKind::kNative ||
                    (kind == CodeKind::kWrapper && callee.kind != CodeKind::kNative);
  if (!frame.is_hidden) {
    doubt_call({kind, code_address(*frame.slot)}, *std::exchange(open_throw, std::nullopt));
  }
  return true;
}

inline void Unwinder::doubt_call(Code caller, Code callee) {
  const uintptr_t call = UnwindRules::key_of_call(caller.return_address, callee.return_address);
  if (!rules_.has(call)) guesses_.push_back({call, FrameRule::bare(CodeKind::kWrapper)});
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

void Unwinder::remember(size_t kept, size_t new_count, const Word* frame_pointer) {
  // Each frame adds at most three words, and the fp that the walk started with adds one.
  known_.truncate(kept, 3 * new_count + 1);
  join_ = kept > 0 ? kept - 1 : 0;
  PathId path = kept > 0 ? known_[join_].path : kEmptyStack;
  bool depends_on_fp = kept > 0 && known_[join_].fp_distance != StackWord::kAnyFp;
  const auto depend_on = [&](const Word* slot) {
    known_.push_back(slot, StackWord::kNoFrame, path);
  };
  while (new_count > 0) {
    const NewFrame& frame = new_frames_[--new_count];
    if (depends_on_fp && frame.saved_fp_slot != nullptr) {
      depend_on(frame.saved_fp_slot);
      depends_on_fp = false;
    }
    if (frame.stored_top_slot != nullptr) depend_on(frame.stored_top_slot);
    depends_on_fp |= frame.rule.is_from_fp;
    // No later walk may join at a hidden frame, whose path lacks it.
    if (frame.is_hidden) {
      depend_on(frame.slot);
      continue;
    }
    if (frame.rule.kind == CodeKind::kManaged) path = contexts_.extend(path, frame.rule.frame);

    // The walk has checked that an fp which matters is aligned, and lies above the slot.
    uint32_t fp_distance = StackWord::kAnyFp;
    if (depends_on_fp) fp_distance = reinterpret_cast<const Word*>(frame.fp) - frame.slot;
    // On arm64 the slot does not tell the stack pointer, from which native frames are measured.
    if (!kCallsPushReturnAddress && frame.rule.kind == CodeKind::kNative) {
      fp_distance = StackWord::kNoJoin;
    }
    known_.push_back(frame.slot, fp_distance, path);
    if (frame.rule.kind == CodeKind::kManaged) kept = known_.size();
  }
  if (depends_on_fp) depend_on(frame_pointer);
  walked_count_ = known_.size();
  // The allocator's own frames hardly ever stay where they are, so they are not worth keeping.
  known_.truncate(std::max(kept, join_ + 1));
}

}  // namespace heapbuddy
