#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "libheapbuddy/format/census_records.h"
#include "profiler/accounting/thread_state.h"
#include "profiler/mono/metadata.h"
#include "profiler/support/health.h"

namespace heapbuddy {

// Counts what one thread allocates between two calls, for Heap.Measure. It has an allocation
// callback of its own, which is set only meanwhile. So it hears of every object whatever the log's
// hook samples or skips, and that hook does no work for it. There is one in a process.
class AllocationMeter {
 public:
  using Tally = std::unordered_map<ContextId, Amount>;

  AllocationMeter(Health& health, Metadata& metadata, ContextTable& contexts, ThreadStates& threads)
      : health_(health), metadata_(metadata), contexts_(contexts), threads_(threads) {}

  // Before Mono starts.
  void start(StackTaker& stacks);

  // For the calling thread. Measurements may nest, and an outer one includes the inner.
  void begin();
  static Tally end();

  // While a thread has had more calls with 1 than with -1, its allocations do not count.
  static void add_mute(int change);

 private:
  // While any of these lives, Mono tells on_allocation() of every object, on every thread.
  class EveryAllocation;
  struct Measuring;

  static void on_allocation(MonoProfiler* profiler, MonoObject* object) noexcept;
  void count(Measuring& measuring, MonoObject* object, HookFrame frame);

  static inline AllocationMeter* running_ = nullptr;
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Measuring* measuring_ =
      nullptr;
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local int mutes_ = 0;

  Health& health_;
  Metadata& metadata_;
  ContextTable& contexts_;
  ThreadStates& threads_;
  StackTaker* stacks_ = nullptr;
  MonoProfilerHandle handle_ = nullptr;
  std::mutex lock_;
  size_t listeners_ = 0;
};

}  // namespace heapbuddy
