#include "profiler/stacks/rule_book.h"

#include "profiler/stacks/native_frames.h"

namespace heapbuddy {

FrameRule RuleBook::learn(uintptr_t return_address) {
  constexpr uintptr_t kLowestCode = 0x10000;
  if (return_address < kLowestCode) return FrameRule::bare(CodeKind::kUnusable);
  FrameRule rule = managed_code_(return_address);
  if (rule.kind == CodeKind::kUnknown) {
    const NativeFrame native = describe_native_frame(return_address);
    if (!native.has_unwind_information) return rule;
    rule = FrameRule::of(CodeKind::kNative, native.layout);
  }
  add(return_address, rule);
  return rule;
}

void RuleBook::add(uintptr_t key, FrameRule rule) {
  const std::lock_guard locked(lock_);
  addresses_.insert(key);
  rules_.set(key, rule.word());
}

void RuleBook::forget_range(uintptr_t start, uintptr_t end) {
  const std::lock_guard locked(lock_);
  const auto first = addresses_.upper_bound(start);
  auto last = first;
  for (; last != addresses_.end() && *last <= end; ++last) rules_.set(*last, 0);
  if (first == last) return;
  addresses_.erase(first, last);
  ++edition_;
}

void RuleBook::forget_all() {
  const std::lock_guard locked(lock_);
  addresses_.clear();
  rules_.clear();
  ++edition_;
}

}  // namespace heapbuddy
