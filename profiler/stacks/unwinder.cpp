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

std::optional<PathId> Unwinder::walk(const Word* frame_pointer, TypeId type) {
  guesses_.clear();
  if (frame_pointer < lowest_ || frame_pointer + 1 >= end_) return std::nullopt;
  if (const uint32_t edition = rules_.edition(); edition != edition_) {
    edition_ = edition;
    forget();
  }
  const std::optional<PathId> path = step_outward(frame_pointer);
  if (!guesses_.empty()) {
    known_count_ = 0;
  } else if (path) {
    size_t count = known_count_;
    if (known_outcomes_[count - 1].depends_on_rbp) {
      known_words_[count++] = {frame_pointer, *frame_pointer};
    }
    cache_.add(frame_pointer, type, {known_words_.data(), count},
               {*path, catalog_.context_of(*path, type)});
  }
  return path;
}

std::optional<PathId> Unwinder::step_outward(const Word* frame_pointer) {
  const Word* slot = frame_pointer + 1;
  Word rbp = frame_pointer[0];
  Code callee = {CodeKind::kNative, 0};
  size_t kept = count_unchanged();
  for (size_t new_count = 0;; ++new_count) {
    while (kept > 0 && known_words_[kept - 1].slot < slot) --kept;
    if (kept > 0 && known_words_[kept - 1].slot == slot) {
      const Outcome& known = known_outcomes_[kept - 1];
      if (known.kind != CodeKind::kUnknown && (!known.depends_on_rbp || known.rbp == rbp)) {
        if (!admit_call({known.kind, *slot}, callee)) return std::nullopt;
        return remember(kept, new_count);
      }
    }

    if (new_count == new_frames_.size()) [[unlikely]] {
      new_frames_.resize(2 * new_count + 64);
    }
    NewFrame& frame = new_frames_[new_count];
    frame = {slot, nullptr, nullptr, rbp, rules_.rule_for(*slot)};
    if (frame.rule.kind != CodeKind::kManaged && frame.rule.kind != CodeKind::kNative &&
        frame.rule.kind != CodeKind::kWrapper) [[unlikely]] {
      if (frame.rule.kind == CodeKind::kOutermost) return remember(0, new_count + 1);
      if (!guess_trampoline(frame)) return std::nullopt;
    }
    const FrameRule rule = frame.rule;
    if (!admit_call({rule.kind, *slot}, callee)) return std::nullopt;

    const Word* const base = rule.is_from_rbp ? reinterpret_cast<const Word*>(rbp) : slot + 1;
    const Word* top = base + rule.words_to_top;
    if (rule.is_realigned) [[unlikely]] {
      if (base <= slot + rule.words_to_top || base >= end_) return std::nullopt;
      frame.stored_top_slot = base - rule.words_to_top;
      frame.saved_rbp_slot = base;
      top = reinterpret_cast<const Word*>(*frame.stored_top_slot);
      rbp = *base;
      if (top <= base + 1) return std::nullopt;
    }
    if (base <= slot || top <= base || top > end_) return std::nullopt;
    if (rule.rbp_words_below_top != 0) {
      frame.saved_rbp_slot = top - rule.rbp_words_below_top;
      if (frame.saved_rbp_slot <= slot) return std::nullopt;
      rbp = *frame.saved_rbp_slot;
    }
    callee = {rule.kind, *slot};
    slot = top - 1;
  }
}

// For a fault or a Thread.Abort, Mono's signal handler makes up a call from the interrupted code
// into native code, with no frame of the expected size above it. Managed code makes no such call
// itself. Wrappers do, so each of theirs is a guess until Mono's walk has confirmed it.
inline bool Unwinder::admit_call(Code caller, Code callee) {
  if (callee.kind != CodeKind::kNative) return true;
  if (caller.kind == CodeKind::kWrapper) {
    const uintptr_t call = RuleBook::key_of_call(caller.return_address, callee.return_address);
    if (!rules_.has(call)) guesses_.push_back({call, FrameRule::bare(CodeKind::kWrapper)});
  }
  return caller.kind != CodeKind::kManaged;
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

// Mono's compile and class-initialisation trampolines keep a frame pointer, a fixed distance above
// the stack pointer. Others, such as the one that throws, have none, and must not pass for these.
bool Unwinder::guess_trampoline(NewFrame& frame) {
  const uintptr_t words_to_top = (frame.rbp - reinterpret_cast<uintptr_t>(frame.slot)) / 8 + 1;
  if (frame.rule.kind == CodeKind::kTrampoline) return frame.rule.words_to_top == words_to_top;
  if (frame.rule.kind != CodeKind::kUnknown) return false;

  const auto words = static_cast<uint32_t>(std::min<uintptr_t>(words_to_top, UINT32_MAX));
  frame.rule = FrameRule::of(CodeKind::kTrampoline, FrameLayout{false, words, 2});
  guesses_.push_back({*frame.slot, frame.rule});
  return frame.rule.kind == CodeKind::kTrampoline;
}

PathId Unwinder::remember(size_t kept, size_t new_count) {
  // Three words a frame at most, and one for the rbp that the walk started with.
  if (const size_t most = kept + 3 * new_count + 1; most > known_words_.size()) [[unlikely]] {
    known_words_.resize(2 * most);
    known_outcomes_.resize(known_words_.size());
  }
  PathId path = kept > 0 ? known_outcomes_[kept - 1].path : kEmptyStack;
  bool depends_on_rbp = kept > 0 && known_outcomes_[kept - 1].depends_on_rbp;
  const auto depend_on = [&](const Word* slot) {
    known_words_[kept] = {slot, *slot};
    known_outcomes_[kept++].kind = CodeKind::kUnknown;
  };
  while (new_count > 0) {
    const NewFrame& frame = new_frames_[--new_count];
    if (depends_on_rbp && frame.saved_rbp_slot != nullptr) {
      depend_on(frame.saved_rbp_slot);
      depends_on_rbp = false;
    }
    if (frame.stored_top_slot != nullptr) depend_on(frame.stored_top_slot);
    depends_on_rbp |= frame.rule.is_from_rbp;
    if (frame.rule.kind == CodeKind::kManaged) path = catalog_.extend(path, frame.rule.frame);
    known_words_[kept] = {frame.slot, *frame.slot};
    known_outcomes_[kept++] = {frame.rbp, path, frame.rule.kind, depends_on_rbp};
  }
  known_count_ = kept;
  return path;
}

}  // namespace heapbuddy
