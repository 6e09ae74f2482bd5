#pragma once

#include <functional>
#include <vector>

#include "profiler/stacks/interpreter_calls.h"
#include "profiler/stacks/unwinder.h"
#include "profiler/support/owned_count.h"

namespace heapbuddy {

// What the stack takers keep for one thread.
struct ThreadStack {
  OwnedCount fast_unwinds;
  // The frame rules lean on Mono's private code shapes, so even without unwind=verify the 1st, 2nd,
  // 4th, 8th... stack is compared with Mono's walk.
  uint64_t next_check = 0;
  bool is_being_taken = false;
  bool was_interrupted = false;  // by Thread.Abort or Thread.Interrupt
  Unwinder unwinder;
  InterpreterCalls interpreter_calls;
  OwnedCount fallback_unwinds;
  OwnedCount mismatches;

  ThreadStack(UnwindRules& rules, ContextTable& contexts) : unwinder(rules, contexts) {}

  bool is_due_for_check() const { return fast_unwinds.get() >= next_check; }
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

  // Null, unless the thread's cache can answer. Most allocations end here.
  [[gnu::always_inline]] static const AllocationSite* recognize(ThreadStack& stack, HookFrame start,
                                                                uintptr_t type_key) {
    if (stack.is_being_taken || stack.is_due_for_check()) [[unlikely]] {
      return nullptr;
    }
    const AllocationSite* const cached = stack.unwinder.recognize(start.pointer(), type_key);
    if (cached != nullptr) stack.fast_unwinds.add();
    return cached;
  }

  // For the others. Guards against re-entry: if naming a method allocates, that object gets no
  // frames rather than the wrong ones.
  ContextId context_of(ThreadStack& stack, HookFrame start, const ObjectType& type) {
    if (std::exchange(stack.is_being_taken, true)) return contexts_.context_of(Frames(), type.id);
    const ContextId context = take(stack, start, type);
    stack.is_being_taken = false;
    return context;
  }

 protected:
  virtual ContextId take(ThreadStack& stack, HookFrame start, const ObjectType& type) = 0;

  ContextTable& contexts_;
};

// Takes every stack by the runtime's own walk. That works on any processor, and is far slower than
// frame rules.
class RuntimeStackTaker : public StackTaker {
 public:
  RuntimeStackTaker(ContextTable& contexts, RuntimeWalk walk)
      : StackTaker(contexts), walk_(std::move(walk)) {}

 protected:
  ContextId take(ThreadStack& stack, HookFrame /*start*/, const ObjectType& type) override {
    stack.fallback_unwinds.add();
    return contexts_.context_of(walk_(), type.id);
  }

  RuntimeWalk walk_;
};

class InterpreterStackTaker final : public StackTaker {
 public:
  using StackTaker::StackTaker;

  bool gives_lines() const override { return false; }

 private:
  ContextId take(ThreadStack& stack, HookFrame /*start*/, const ObjectType& type) override {
    stack.fallback_unwinds.add();
    return stack.interpreter_calls.context_of(contexts_, type.id);
  }
};

}  // namespace heapbuddy
