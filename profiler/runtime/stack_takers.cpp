#include "profiler/runtime/stack_takers.h"

#include "profiler/runtime/private_api.h"
#include "profiler/stacks/rule_stack_taker.h"

namespace heapbuddy {
namespace {

#ifdef __x86_64__
constexpr bool kHasFrameRules = true;
#else
constexpr bool kHasFrameRules = false;
#endif

const StackTakerParts* parts = nullptr;

void on_enter(MonoProfiler* /*profiler*/, MonoMethod* method, MonoProfilerCallContext* /*call*/) {
  parts->health.if_recording([&] {
    parts->threads.current().stack.interpreter_calls.enter(
        parts->catalog, method, parts->metadata.frame_without_line(method));
  });
}

template <class Detail>
void on_leave(MonoProfiler* /*profiler*/, MonoMethod* method, Detail* /*detail*/) {
  parts->health.if_recording(
      [&] { parts->threads.current().stack.interpreter_calls.leave(method); });
}

void follow_interpreter() {
  MonoProfilerHandle handle = mono_profiler_create(nullptr);
  mono_profiler_set_call_instrumentation_filter_callback(handle, [](MonoProfiler*, MonoMethod*) {
    return static_cast<MonoProfilerCallInstrumentationFlags>(
        MONO_PROFILER_CALL_INSTRUMENTATION_ENTER | MONO_PROFILER_CALL_INSTRUMENTATION_LEAVE |
        MONO_PROFILER_CALL_INSTRUMENTATION_TAIL_CALL |
        MONO_PROFILER_CALL_INSTRUMENTATION_EXCEPTION_LEAVE);
  });
  mono_profiler_set_method_enter_callback(handle, on_enter);
  mono_profiler_set_method_leave_callback(handle, on_leave);
  mono_profiler_set_method_tail_call_callback(handle, on_leave);
  mono_profiler_set_method_exception_leave_callback(handle, on_leave);
}

void warn_of_mismatch() {
  parts->outbox.warn(
      "a fast backtrace differed from Mono's; using Mono's slower walk from here on");
}

}  // namespace

std::unique_ptr<StackTaker> start_stack_taker(Unwinding unwinding, const StackTakerParts& given) {
  parts = new StackTakerParts(given);
  if (is_interpreting()) {
    follow_interpreter();
    return std::make_unique<InterpreterStackTaker>(parts->catalog);
  }
  const RuntimeWalk walk = [] { return parts->metadata.walk_stack(); };
  if (!kHasFrameRules || unwinding == Unwinding::kRuntime) {
    return std::make_unique<RuntimeStackTaker>(parts->catalog, walk);
  }
  return std::make_unique<RuleStackTaker>(
      parts->catalog, parts->rules, walk,
      RuleStackTaker::Options{unwinding == Unwinding::kVerify,
                              [](TypeId type) { return parts->metadata.is_interruption(type); },
                              warn_of_mismatch});
}

}  // namespace heapbuddy
