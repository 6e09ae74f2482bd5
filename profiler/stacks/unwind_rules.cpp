#include "profiler/stacks/unwind_rules.h"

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
  addresses_.insert(key);
  rules_.set(key, rule.word());
}

void UnwindRules::forget_range(uintptr_t start, uintptr_t end) {
  const std::lock_guard locked(lock_);
  const auto first = addresses_.upper_bound(start);
  auto last = first;
  for (; last != addresses_.end() && *last <= end; ++last) rules_.set(*last, 0);
  if (first == last) return;
  addresses_.erase(first, last);
  ++version_;
}

void UnwindRules::forget_all() {
  const std::lock_guard locked(lock_);
  addresses_.clear();
  rules_.clear();
  ++version_;
}

}  // namespace heapbuddy
