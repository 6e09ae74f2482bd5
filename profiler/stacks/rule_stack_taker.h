#pragma once

#include <atomic>

#include "profiler/stacks/stack_taker.h"

namespace heapbuddy {

// Unwinds by frame rules. The runtime's walk checks that now and then, confirms each guess, and
// stands in where the rules do not reach. After one mismatch it takes over for good.
class RuleStackTaker final : public RuntimeStackTaker {
 public:
  struct Options {
    bool checks_every_stack = false;              // and counts mismatches instead of giving up
    std::function<bool(TypeId)> is_interruption;  // what Thread.Abort or Thread.Interrupt throws
    std::function<void()> on_giving_up;
  };

  RuleStackTaker(ContextTable& contexts, UnwindRules& rules, RuntimeWalk walk, Options options);

 private:
  ContextId take(ThreadStack& stack, HookFrame start, const ObjectType& type) override;
  ContextId take_checked(ThreadStack& stack, HookFrame start, const ObjectType& type,
                         std::optional<ContextId> cached);
  void note_mismatch(ThreadStack& stack);

  UnwindRules& rules_;
  const Options options_;
  std::atomic<bool> has_given_up_{false};
};

}  // namespace heapbuddy
