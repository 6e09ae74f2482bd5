#include "profiler/stacks/unwind_rules.h"

#include <algorithm>
#include <new>

namespace heapbuddy {

FrameRule UnwindRules::learn(uintptr_t return_address) {
  constexpr uintptr_t kLowestCode = 0x10000;
  if (return_address < kLowestCode) return FrameRule::bare(CodeKind::kUnusable);
  const FrameRule rule = read_rule_(return_address);
  if (rule.kind != CodeKind::kUnknown) add(return_address, rule);
  return rule;
}

void UnwindRules::add(uintptr_t key, FrameRule rule) {
  const std::lock_guard locked(lock_);
  if (key < kCallBit) ruled_words_.insert(key);
  if (ruled_words_.failed()) throw std::bad_alloc();
  rules_.set(key, rule.word());
}

void UnwindRules::forget_range(uintptr_t start, uintptr_t end) {
  const std::lock_guard locked(lock_);
  bool has_forgotten = false;
  for (uintptr_t word = start - start % 8; word <= end; word += 8) {
    if (!ruled_words_.contains(word)) continue;
    for (uintptr_t key = std::max(word, start + 1); key <= std::min(word + 7, end); ++key) {
      if (!has(key)) continue;
      rules_.set(key, 0);
      has_forgotten = true;
    }
  }
  if (has_forgotten) ++version_;
}

void UnwindRules::forget_all() {
  const std::lock_guard locked(lock_);
  ruled_words_ = {};
  rules_.clear();
  ++version_;
}

}  // namespace heapbuddy
