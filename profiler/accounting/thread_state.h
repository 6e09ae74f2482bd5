#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

#include "profiler/accounting/allocation_queue.h"
#include "profiler/accounting/sampler.h"
#include "profiler/accounting/window_listener.h"
#include "profiler/stacks/stack_taker.h"
#include "profiler/support/owned_count.h"

namespace heapbuddy {

// The hook times one call in this many. The number is prime, so that it does not fall in step with
// a loop's allocations.
constexpr uint32_t kCallsPerTiming = 1021;

// All that the allocation hook writes to. No two running threads share one.
struct alignas(64) ThreadState {
  OwnedCount unsampled_objects;
  OwnedCount unsampled_bytes;
  OwnedCount stack_bytes;
  uint32_t calls_until_timing = kCallsPerTiming;
  AllocationQueue allocations;
  ThreadStack stack;
  WindowListener listener;
  Sampler sampler;

  OwnedCount timed_hooks;
  OwnedCount timed_hook_ns;
  uint64_t queued_time_us = 0;  // the consumer's: the latest time stamp in `allocations`

  std::atomic<bool> has_owner{true};
  ThreadState* next = nullptr;

  ThreadState(ChunkPool& pool, UnwindRules& rules, ContextTable& contexts, uint64_t sample_bytes,
              uint64_t seed)
      : allocations(pool), stack(rules, contexts), sampler(sample_bytes, seed) {}
};

// A state outlives its thread and passes to a later one, counts and queue included, so the list
// only grows, is as long as the most threads there ever were at once, and needs no lock.
class ThreadStates {
 public:
  ThreadStates(ChunkPool& pool, UnwindRules& rules, ContextTable& contexts, Sampling sampling);

  // The calling thread's.
  ThreadState& current() { return current_ != nullptr ? *current_ : claim(); }

  template <class Visit>
  void for_each(Visit visit) const {
    for (ThreadState* state = first_.load(); state != nullptr; state = state->next) visit(*state);
  }

  ChunkPool& pool() const { return pool_; }
  size_t size() const { return size_; }
  size_t memory_bytes() const {
    return pool_.memory_bytes() + StackCache::memory_bytes() + size_ * sizeof(ThreadState);
  }

 private:
  static void release(void* state);
  [[gnu::cold]] ThreadState& claim();
  ThreadState& find_or_add();

  // The default TLS model of a loaded module would cost a function call in every allocation.
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local ThreadState* current_ =
      nullptr;

  ChunkPool& pool_;
  UnwindRules& rules_;
  ContextTable& contexts_;
  uint64_t sample_bytes_;
  pthread_key_t exit_key_{};
  std::atomic<ThreadState*> first_{nullptr};
  std::atomic<size_t> size_{0};
};

}  // namespace heapbuddy
