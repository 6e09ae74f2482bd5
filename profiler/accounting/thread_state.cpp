#include "profiler/accounting/thread_state.h"

#include "libheapbuddy/base/error.h"
#include "profiler/support/address_range.h"
#include "profiler/support/clock.h"

namespace heapbuddy {

ThreadStates::ThreadStates(ChunkPool& pool, UnwindRules& rules, ContextTable& contexts,
                           Sampling sampling)
    : pool_(pool),
      rules_(rules),
      contexts_(contexts),
      sample_bytes_(sampling.is_by_time() ? WindowListener::kThinningBytes : sampling.bytes()) {
  if (const int error = pthread_key_create(&exit_key_, release)) {
    throw SystemError("cannot watch for threads that end", error);
  }
}

ThreadState& ThreadStates::claim() {
  ThreadState& state = find_or_add();
  // If the stack's bounds cannot be found, the unwinder reads nothing and Mono's walk is used.
  const AddressRange bounds = own_stack_bounds();
  state.stack.unwinder.set_stack(bounds.start, bounds.end);
  pthread_setspecific(exit_key_, &state);
  current_ = &state;
  return state;
}

void ThreadStates::release(void* /*state*/) {
  ThreadState* const state = std::exchange(current_, nullptr);
  state->stack_bytes.set(0);
  state->stack.interpreter_calls.clear();
  state->stack.was_interrupted = false;
  state->listener.forget_thread();
  state->has_owner = false;
}

ThreadState& ThreadStates::find_or_add() {
  for (ThreadState* state = first_.load(); state != nullptr; state = state->next) {
    if (!state->has_owner && !state->has_owner.exchange(true)) return *state;
  }
  auto* const state =
      new ThreadState(pool_, rules_, contexts_, sample_bytes_, monotonic_ns() + size_++);
  state->next = first_.load();
  while (!first_.compare_exchange_weak(state->next, state)) {
  }
  return *state;
}

}  // namespace heapbuddy
