#include "profiler/mono/hooks/stack_takers.h"

#include <ucontext.h>

#include <map>
#include <mutex>

#include "profiler/mono/api.h"
#include "profiler/mono/api_loader.h"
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

// The rules for Mono's trampolines that throw, by return address. Mono makes a few, and never frees
// them.
struct ThrowRules {
  std::mutex lock;
  std::map<uintptr_t, FrameRule> by_address;
};
ThrowRules& throw_rules() {
  static auto* const rules = new ThrowRules;
  return *rules;
}

void on_code_buffer(MonoProfiler* /*profiler*/, const mono_byte* code, uint64_t size,
                    MonoProfilerCodeBufferType type, const void* /*data*/) {
  if (type != MONO_PROFILER_CODE_BUFFER_EXCEPTION_HANDLING || !kCallsPushReturnAddress) return;
  parts->health.if_recording([&] {
    const std::optional<FrameLayout> layout = x86_64::layout_of_throw({code, size});
    if (!layout) return;
    const std::lock_guard locked(throw_rules().lock);
    throw_rules().by_address.emplace(reinterpret_cast<uintptr_t>(code + size - 1),
                                     FrameRule::of(CodeKind::kThrow, layout));
  });
}

std::optional<FrameRule> throw_rule_at(uintptr_t return_address) {
  const std::lock_guard locked(throw_rules().lock);
  const auto found = throw_rules().by_address.find(return_address);
  return found != throw_rules().by_address.end() ? std::optional(found->second) : std::nullopt;
}

// Only its own domain knows a method's code, and only Mono's walk knows the domains that a call has
// come through. None of them can be unloaded while it has a frame on this stack.
std::optional<ManagedCode> code_in_calling_domain(Metadata& metadata, uintptr_t return_address) {
  struct Search {
    uintptr_t return_address;
    MonoDomain* domain;
  } search = {return_address, nullptr};
  ucontext_t here;
  getcontext(&here);
  mono.stack_walk_async_safe(
      [](MonoMethod* /*method*/, MonoDomain* domain, void* code, int offset,
         void* data) -> mono_bool {
        Search& search = *static_cast<Search*>(data);
        // The offset is that of the call's last byte, or of the byte after it.
        if (search.return_address - (reinterpret_cast<uintptr_t>(code) + offset) > 1) return false;
        search.domain = domain;
        return true;
      },
      &here, &search);
  return search.domain != nullptr ? metadata.code_at(return_address, search.domain) : std::nullopt;
}

bool is_interpreting() { return mono.use_interpreter != nullptr && *mono.use_interpreter; }

// The wrapper through which native code calls managed code is entered before it attaches the thread
// to Mono, and left after it has detached it. Such a thread has no domain and must not call Mono.
// Wrappers have no frames, so nothing is lost.
void on_enter(MonoProfiler* /*profiler*/, MonoMethod* method, MonoProfilerCallContext* /*call*/) {
  if (mono.domain_get() == nullptr) return;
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
  MonoProfilerHandle handle = shared_handle();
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

// Once recording has stopped the tables are freed, and a walk still under way cannot match.
void warn_of_mismatch() {
  if (!parts->health.is_recording()) return;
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
  mono.profiler_set_jit_code_buffer_callback(shared_handle(), on_code_buffer);
  return std::make_unique<RuleStackTaker>(
      parts->contexts, parts->rules, walk,
      RuleStackTaker::Options{unwinding == Unwinding::kVerify,
                              [](TypeId type) { return parts->metadata.is_interruption(type); },
                              warn_of_mismatch});
}

UnwindRules::RuleReader frame_rule_reader(Metadata& metadata) {
  return [&metadata](uintptr_t return_address) {
    const FrameRule rule = read_rule(return_address, metadata.code_at(return_address));
    if (rule.kind != CodeKind::kUnknown) return rule;
    if (const std::optional<FrameRule> throws = throw_rule_at(return_address)) return *throws;
    const std::optional<ManagedCode> code = code_in_calling_domain(metadata, return_address);
    return code ? read_rule(return_address, code) : rule;
  };
}

RawUnwinder::RuleReader raw_rule_reader() { return kProcessor ? read_rule : nullptr; }

}  // namespace heapbuddy
