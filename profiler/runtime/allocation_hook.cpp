#include "profiler/runtime/allocation_hook.h"

#include "profiler/runtime/private_api.h"

namespace heapbuddy {
namespace {

#ifdef __x86_64__
constexpr bool kHasFrameRules = true;
#else
constexpr bool kHasFrameRules = false;
#endif

// The frame rules lean on Mono's private code shapes, so even without unwind=verify the 1st, 2nd,
// 4th, 8th... stack of each ThreadState is compared with Mono's walk.
bool is_due_for_check(const ThreadState& thread) {
  const uint64_t count = thread.fast_unwinds.get();
  return (count & (count + 1)) == 0;
}

void add_timing(ThreadState& thread, uint64_t start_ns) {
  // The second reading of the clock measures what a reading costs.
  const uint64_t end_ns = monotonic_ns();
  const uint64_t clock_ns = monotonic_ns() - end_ns;
  thread.timed_hook_ns.add(end_ns - start_ns - std::min(clock_ns, end_ns - start_ns));
  thread.timed_hooks.add();
  thread.calls_until_timing = kCallsPerTiming;
}

}  // namespace

AllocationHook::AllocationHook(const Settings& settings, const RunClock& clock, Health& health,
                               Outbox& outbox, Catalog& catalog, Metadata& metadata,
                               RuleBook& rules, ThreadStates& threads)
    : unwinding_(kHasFrameRules ? settings.unwinding : Unwinding::kRuntime),
      settings_(settings),
      clock_(clock),
      health_(health),
      outbox_(outbox),
      catalog_(catalog),
      metadata_(metadata),
      rules_(rules),
      threads_(threads) {}

void AllocationHook::subscribe(MonoProfilerHandle handle) {
  installed_ = this;
  mono_profiler_set_gc_allocation_callback(handle, callback());
  if (is_interpreting()) follow_interpreter(handle);
}

// Each mode has its own code, and pays nothing for the others.
MonoProfilerGCAllocationCallback AllocationHook::callback() const {
  const bool is_traced = (settings_.traced & kTraceAllocations) != 0;
  if (settings_.sample_bytes != 0) {
    return is_traced ? on_allocation<true, true> : on_allocation<true, false>;
  }
  return is_traced ? on_allocation<false, true> : on_allocation<false, false>;
}

void AllocationHook::follow_interpreter(MonoProfilerHandle handle) {
  is_interpreted_ = true;
  unwinding_ = Unwinding::kRuntime;
  mono_profiler_set_call_instrumentation_filter_callback(handle, [](MonoProfiler*, MonoMethod*) {
    return static_cast<MonoProfilerCallInstrumentationFlags>(
        MONO_PROFILER_CALL_INSTRUMENTATION_ENTER | MONO_PROFILER_CALL_INSTRUMENTATION_LEAVE |
        MONO_PROFILER_CALL_INSTRUMENTATION_TAIL_CALL |
        MONO_PROFILER_CALL_INSTRUMENTATION_EXCEPTION_LEAVE);
  });
  mono_profiler_set_method_enter_callback(
      handle, [](MonoProfiler*, MonoMethod* method, MonoProfilerCallContext*) {
        installed_->on_call(method, true);
      });
  constexpr auto kOnLeave = [](MonoProfiler*, MonoMethod* method, auto*) {
    installed_->on_call(method, false);
  };
  mono_profiler_set_method_leave_callback(handle, kOnLeave);
  mono_profiler_set_method_tail_call_callback(handle, kOnLeave);
  mono_profiler_set_method_exception_leave_callback(handle, kOnLeave);
}

void AllocationHook::on_call(MonoMethod* method, bool is_entered) {
  if (!health_.is_recording()) return;
  health_.guard([&] {
    InterpreterCalls& calls = threads_.current().interpreter_calls;
    is_entered ? calls.enter(method, metadata_.extend_by_method(calls.path(), method))
               : calls.leave(method);
  });
}

template <bool kIsSampled, bool kIsTraced>
void AllocationHook::on_allocation(MonoProfiler* /*profiler*/, MonoObject* object) noexcept {
  AllocationHook& hook = *installed_;
  if (!hook.health_.is_recording()) [[unlikely]] {
    return;
  }
  // The guard also keeps this frame, where the walk starts, from being lost to a tail call.
  const auto* const frame_pointer = static_cast<const Word*>(__builtin_frame_address(0));
  hook.health_.guard([&]() __attribute__((always_inline)) {
    ThreadState& thread = hook.threads_.current();
    const bool is_timed = --thread.calls_until_timing == 0;
    const uint64_t start_ns = is_timed ? monotonic_ns() : 0;
    hook.record<kIsSampled, kIsTraced>(thread, object, frame_pointer);
    if (is_timed) [[unlikely]] {
      add_timing(thread, start_ns);
    }
  });
}

template <bool kIsSampled, bool kIsTraced>
[[gnu::always_inline]] inline void AllocationHook::record(ThreadState& thread, MonoObject* object,
                                                          const Word* frame_pointer) {
  const TypeShape type = metadata_.type_of(object);
  const uint64_t size = type.size_of(object);
  const bool is_unsized = type.kind == TypeShape::Kind::kString &&
                          mono_string_length(reinterpret_cast<MonoString*>(object)) == 0;
  Weighting weighting = Weighting::kItself;
  if (kIsSampled && !is_unsized) {
    if (thread.sampler.passes_over(size)) [[likely]] {
      thread.unsampled_objects.add();
      thread.unsampled_bytes.add(size);
      return;
    }
    weighting = thread.sampler.take(size);
  }

  const StackCache::Site* const site = thread.unwinder.recognize(frame_pointer, type.id);
  ContextId context = 0;
  if (site != nullptr && !is_due_for_check(thread) &&
      unwinding_.load(std::memory_order_relaxed) == Unwinding::kFast) [[likely]] {
    thread.fast_unwinds.add();
    context = site->context;
  } else {
    context = catalog_.context_of(take_path(thread, frame_pointer, type.id, site), type.id);
  }
  if (kIsTraced) thread.allocations.push(0, clock_.now_us(), Weighting::kItself, false, 0);
  thread.allocations.push(reinterpret_cast<uintptr_t>(object), size, weighting, is_unsized,
                          context);
  // Until now a collection must find the object's address on this stack or in a register.
  asm volatile("" : : "r"(object) : "memory");

  const auto depth = reinterpret_cast<uintptr_t>(frame_pointer);
  if (depth >= thread.unwinder.stack_lowest() && depth < thread.unwinder.stack_end()) {
    thread.stack_bytes.set(thread.unwinder.stack_end() - depth);
  }
}

PathId AllocationHook::take_path(ThreadState& thread, const Word* frame_pointer, TypeId type,
                                 const StackCache::Site* recognized) {
  // Should naming a method ever allocate, that object gets no frames rather than the wrong ones.
  if (std::exchange(thread.is_unwinding, true)) return kEmptyStack;
  const Unwinding unwinding = unwinding_.load(std::memory_order_relaxed);
  PathId path = kEmptyStack;
  if (unwinding == Unwinding::kRuntime) {
    thread.fallback_unwinds.add();
    path = is_interpreted_ ? thread.interpreter_calls.path() : metadata_.walk_stack();
  } else if (recognized != nullptr) {
    path = check_path(thread, recognized->path, {});
  } else {
    const std::optional<PathId> walked = thread.unwinder.walk(frame_pointer, type);
    // An overflow path names no frame, so Mono's walk has nothing to confirm.
    const bool needs_check = walked != kOverflowStack &&
                             (!thread.unwinder.guesses().empty() || is_due_for_check(thread));
    if (walked && !needs_check && unwinding == Unwinding::kFast) {
      thread.fast_unwinds.add();
      path = *walked;
    } else {
      path = check_path(thread, walked, thread.unwinder.guesses());
    }
  }
  thread.is_unwinding = false;
  return path;
}

PathId AllocationHook::check_path(ThreadState& thread, std::optional<PathId> fast_path,
                                  std::span<const Unwinder::Guess> guesses) {
  PathId path = metadata_.walk_stack();
  // Mono's walk stops short at a trampoline that is delivering a Thread.Abort. Ours reached the
  // thread's start, by confirmed rules alone.
  if (fast_path && fast_path != path && guesses.empty() &&
      catalog_.is_inner_part(path, *fast_path)) {
    path = *fast_path;
  }
  const bool agrees = fast_path == path;
  // An overflow path stands for any frames at all, so it proves nothing either way.
  const bool is_telling = fast_path && fast_path != kOverflowStack && path != kOverflowStack;
  const bool is_settled = agrees && (is_telling || guesses.empty());
  (is_settled ? thread.fast_unwinds : thread.fallback_unwinds).add();
  if (is_telling && agrees) {
    for (const Unwinder::Guess& guess : guesses) rules_.add(guess.key, guess.rule);
  } else if (is_telling && guesses.empty()) {
    thread.unwind_mismatches.add();
    Unwinding expected = Unwinding::kFast;
    if (unwinding_.compare_exchange_strong(expected, Unwinding::kRuntime)) {
      outbox_.warn("a fast backtrace differed from Mono's; using Mono's slower walk from here on");
    }
  }
  return path;
}

}  // namespace heapbuddy
