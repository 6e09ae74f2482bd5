#pragma once

#include "libheapbuddy/format/settings.h"
#include "profiler/accounting/thread_state.h"
#include "profiler/mono/api.h"
#include "profiler/mono/heap/collector.h"
#include "profiler/mono/hooks/stack_end.h"
#include "profiler/mono/hooks/window_timer.h"
#include "profiler/mono/metadata.h"
#include "profiler/support/clock.h"
#include "profiler/support/health.h"

namespace heapbuddy {

// Runs on the allocating thread, for every object, while the world runs; under preemptive suspend
// and Boehm the thread may be stopped at any instruction of it. The object cannot move or die
// meanwhile, because the stack that refers to it pins it. Once a call site has been seen, the hook
// takes no lock and writes nothing that another thread writes.
class AllocationHook {
 public:
  AllocationHook(const Settings& settings, const RunClock& clock, Health& health,
                 Metadata& metadata, ThreadStates& threads, const Collector& collector);

  // There is one hook in a process.
  void start(StackTaker& stacks, LogQueue& log_queue);
  // Before Mono frees its profilers.
  void finish() { windows_.stop(); }

 private:
  enum class Mode { kExact, kByBytes, kByTime };

  template <bool kIsTraced>
  MonoProfilerGCAllocationCallback callback() const;

  template <Mode kMode, bool kIsTraced>
  static void on_allocation(MonoProfiler* profiler, MonoObject* object) noexcept;

  template <Mode kMode, bool kIsTraced>
  void record(ThreadState& thread, MonoObject* object, HookFrame frame);

  // How many objects this one stands for, or 0 if it is passed over.
  uint32_t weigh_by_bytes(ThreadState& thread, MonoObject* object);
  uint32_t weigh_by_time(ThreadState& thread, MonoObject* object);
  [[gnu::noinline]] void enter_window(ThreadState& thread);

  [[gnu::noinline]] AllocationSite find_site(ThreadState& thread, MonoObject* object,
                                             HookFrame frame);

  static inline AllocationHook* installed_ = nullptr;

  const Settings& settings_;
  const RunClock& clock_;
  Health& health_;
  Metadata& metadata_;
  ThreadStates& threads_;
  const Collector& collector_;
  StackTaker* stacks_ = nullptr;
  StackEnd stack_end_;
  WindowTimer windows_{health_, threads_};
};

}  // namespace heapbuddy
