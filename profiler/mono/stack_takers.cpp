#include "profiler/mono/stack_takers.h"

#include "profiler/mono/api.h"
#include "profiler/stacks/arm64/jit_prologue.h"
#include "profiler/stacks/rule_stack_taker.h"
#include "profiler/stacks/x86_64/jit_prologue.h"

namespace heapbuddy {
namespace {

#if defined(__x86_64__)
constexpr std::optional<Processor> kProcessor = x86_64::kProcessor;
#elif defined(__aarch64__)
constexpr std::optional<Processor> kProcessor = arm64::kProcessor;
#else
constexpr std::optional<Processor> kProcessor;
#endif

FrameRule read_rule(uintptr_t return_address, const std::optional<ManagedCode>& managed) {
  return kProcessor ? read_frame_rule(*kProcessor, return_address, managed)
                    : FrameRule::bare(CodeKind::kUnusable);
}

const StackTakerParts* parts = nullptr;

bool is_interpreting() { return mono.use_interpreter != nullptr && *mono.use_interpreter; }

void on_enter(MonoProfiler* /*profiler*/, MonoMethod* method, MonoProfilerCallContext* /*call*/) {
  parts->health.if_recording([&] {
    parts->threads.current().stack.interpreter_calls.enter(
        parts->contexts, method, parts->metadata.frame_without_line(method));
  });
}

template <class Detail>
void on_leave(MonoProfiler* /*profiler*/, MonoMethod* method, Detail* /*detail*/) {
  parts->health.if_recording(
      [&] { parts->threads.current().stack.interpreter_calls.leave(method); });
}

void follow_interpreter() {
  MonoProfilerHandle handle = mono.profiler_create(nullptr);
  mono.profiler_set_call_instrumentation_filter_callback(handle, [](MonoProfiler*, MonoMethod*) {
    return static_cast<MonoProfilerCallInstrumentationFlags>(
        MONO_PROFILER_CALL_INSTRUMENTATION_ENTER | MONO_PROFILER_CALL_INSTRUMENTATION_LEAVE |
        MONO_PROFILER_CALL_INSTRUMENTATION_TAIL_CALL |
        MONO_PROFILER_CALL_INSTRUMENTATION_EXCEPTION_LEAVE);
  });
  mono.profiler_set_method_enter_callback(handle, on_enter);
  mono.profiler_set_method_leave_callback(handle, on_leave);
  mono.profiler_set_method_tail_call_callback(handle, on_leave);
  mono.profiler_set_method_exception_leave_callback(handle, on_leave);
}

void warn_of_mismatch() {
  parts->log_queue.warn(
      "a fast backtrace differed from Mono's; using Mono's slower walk from here on");
}

}  // namespace

std::unique_ptr<StackTaker> start_stack_taker(Unwinding unwinding, const StackTakerParts& given) {
  parts = new StackTakerParts(given);
  if (is_interpreting()) {
    follow_interpreter();
    return std::make_unique<InterpreterStackTaker>(parts->contexts);
  }
  const RuntimeWalk walk = [] { return parts->metadata.walk_stack(); };
  if (!kProcessor || unwinding == Unwinding::kRuntime) {
    return std::make_unique<RuntimeStackTaker>(parts->contexts, walk);
  }
  return std::make_unique<RuleStackTaker>(
      parts->contexts, parts->rules, walk,
      RuleStackTaker::Options{unwinding == Unwinding::kVerify,
                              [](TypeId type) { return parts->metadata.is_interruption(type); },
                              warn_of_mismatch});
}

UnwindRules::RuleReader frame_rule_reader(Metadata& metadata) {
  return [&metadata](uintptr_t return_address) {
    return read_rule(return_address, metadata.code_at(return_address));
  };
}

RawUnwinder::RuleReader raw_rule_reader() { return kProcessor ? read_rule : nullptr; }

}  // namespace heapbuddy
