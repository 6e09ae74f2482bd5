#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

#include "profiler/accounting/allocation_queue.h"
#include "profiler/accounting/sampler.h"
#include "profiler/stacks/interpreter_calls.h"
#include "profiler/stacks/unwinder.h"

namespace heapbuddy {

// A count that one thread adds to and any may read. It needs no locked instruction.
class OwnedCount {
 public:
  void add(uint64_t amount = 1) { set(get() + amount); }
  void set(uint64_t value) { value_.store(value, std::memory_order_relaxed); }
  uint64_t get() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_{0};
};

// How often the hook times itself. Prime, so as not to fall in step with a loop's allocations.
constexpr uint32_t kCallsPerTiming = 1021;

// All that the allocation hook writes to. No two running threads share one.
struct alignas(64) ThreadState {
  OwnedCount unsampled_objects;
  OwnedCount unsampled_bytes;
  OwnedCount stack_bytes;
  OwnedCount fast_unwinds;
  uint32_t calls_until_timing = kCallsPerTiming;
  bool is_unwinding = false;
  AllocationQueue allocations;
  Sampler sampler;
  Unwinder unwinder;
  InterpreterCalls interpreter_calls;

  OwnedCount fallback_unwinds;
  OwnedCount unwind_mismatches;
  OwnedCount timed_hooks;
  OwnedCount timed_hook_ns;
  uint64_t queued_time_us = 0;  // the consumer's: the latest time stamp in `allocations`

  std::atomic<bool> has_owner{true};
  ThreadState* next = nullptr;

  ThreadState(ChunkPool& pool, RuleBook& rules, Catalog& catalog, uint64_t sample_bytes,
              uint64_t seed)
      : allocations(pool), sampler(sample_bytes, seed), unwinder(rules, catalog) {}
};

// A state outlives its thread and passes to a later one, counts and queue included, so the list
// only grows, is as long as the most threads there ever were at once, and needs no lock.
class ThreadStates {
 public:
  ThreadStates(RuleBook& rules, Catalog& catalog, uint64_t sample_bytes);

  // The calling thread's.
  ThreadState& current() { return current_ != nullptr ? *current_ : claim(); }

  template <class Visit>
  void for_each(Visit visit) const {
    for (ThreadState* state = first_.load(); state != nullptr; state = state->next) visit(*state);
  }

  size_t size() const { return size_; }
  size_t memory_bytes() const {
    return pool_.memory_bytes() + StackCache::memory_bytes() + size_ * sizeof(ThreadState);
  }

 private:
  static void release(void* state);
  [[gnu::cold]] ThreadState& claim();
  ThreadState& find_or_add();

  // The default model for a loaded module would cost a function call in every allocation.
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local ThreadState* current_ =
      nullptr;

  RuleBook& rules_;
  Catalog& catalog_;
  uint64_t sample_bytes_;
  pthread_key_t exit_key_{};
  ChunkPool pool_;
  std::atomic<ThreadState*> first_{nullptr};
  std::atomic<size_t> size_{0};
};

}  // namespace heapbuddy
