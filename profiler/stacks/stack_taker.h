#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "profiler/stacks/interpreter_calls.h"
#include "profiler/stacks/unwinder.h"
#include "profiler/support/owned_count.h"

namespace heapbuddy {

// What the stack takers keep for one thread.
struct ThreadStack {
  OwnedCount fast_unwinds;
  bool is_being_taken = false;
  bool was_interrupted = false;  // by Thread.Abort or Thread.Interrupt
  Unwinder unwinder;
  InterpreterCalls interpreter_calls;
  OwnedCount fallback_unwinds;
  OwnedCount mismatches;

  ThreadStack(UnwindRules& rules, ContextTable& contexts) : unwinder(rules, contexts) {}

  // The frame rules lean on Mono's private code shapes, so even without unwind=verify the 1st, 2nd,
  // 4th, 8th... stack is compared with Mono's walk.
  bool is_due_for_check() const {
    const uint64_t count = fast_unwinds.get();
    return (count & (count + 1)) == 0;
  }
};

// The calling thread's managed frames by the runtime's own walk, innermost first.
using RuntimeWalk = std::function<std::vector<FrameId>()>;

// Finds the context of an allocation on the calling thread. Nothing outside asks how.
class StackTaker {
 public:
  explicit StackTaker(ContextTable& contexts) : contexts_(contexts) {}
  virtual ~StackTaker() = default;

  // Whether its frames have a line where the assembly has symbols.
  virtual bool gives_lines() const { return true; }

  // Most calls end at the thread's cache.
  [[gnu::always_inline]] ContextId context_of(ThreadStack& stack, HookFrame start, TypeId type) {
    const ContextId* const cached = stack.unwinder.recognize(start.pointer(), type);
    if (cached != nullptr && !stack.is_due_for_check() &&
        trusts_cache_.load(std::memory_order_relaxed)) [[likely]] {
      stack.fast_unwinds.add();
      return *cached;
    }
    return take_once(stack, start, type, cached != nullptr ? std::optional(*cached) : std::nullopt);
  }

 protected:
  virtual ContextId take(ThreadStack& stack, HookFrame start, TypeId type,
                         std::optional<ContextId> cached) = 0;

  ContextTable& contexts_;
  std::atomic<bool> trusts_cache_{false};

 private:
  // Guards against re-entry: if naming a method allocates, that object gets no frames rather than
  // the wrong ones.
  [[gnu::noinline]] ContextId take_once(ThreadStack& stack, HookFrame start, TypeId type,
                                        std::optional<ContextId> cached) {
    if (std::exchange(stack.is_being_taken, true)) return contexts_.context_of(Frames(), type);
    const ContextId context = take(stack, start, type, cached);
    stack.is_being_taken = false;
    return context;
  }
};

// Takes every stack by the runtime's own walk. That works on any processor, and is far slower than
// frame rules.
class RuntimeStackTaker : public StackTaker {
 public:
  RuntimeStackTaker(ContextTable& contexts, RuntimeWalk walk)
      : StackTaker(contexts), walk_(std::move(walk)) {}

 protected:
  ContextId take(ThreadStack& stack, HookFrame /*start*/, TypeId type,
                 std::optional<ContextId> /*cached*/) override {
    stack.fallback_unwinds.add();
    return contexts_.context_of(walk_(), type);
  }

  RuntimeWalk walk_;
};

class InterpreterStackTaker final : public StackTaker {
 public:
  using StackTaker::StackTaker;

  bool gives_lines() const override { return false; }

 private:
  ContextId take(ThreadStack& stack, HookFrame /*start*/, TypeId type,
                 std::optional<ContextId> /*cached*/) override {
    stack.fallback_unwinds.add();
    return stack.interpreter_calls.context_of(contexts_, type);
  }
};

}  // namespace heapbuddy
