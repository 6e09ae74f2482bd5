#pragma once

#include <mono/metadata/profiler.h>

#include <atomic>

#include "libheapbuddy/recording/settings.h"
#include "profiler/accounting/thread_state.h"
#include "profiler/output/outbox.h"
#include "profiler/runtime/metadata.h"
#include "profiler/support/health.h"

namespace heapbuddy {

// Runs on the allocating thread, for every object, while the world runs; under preemptive suspend
// and Boehm the thread may be stopped at any instruction of it. The object cannot move or die
// meanwhile, because the stack that refers to it pins it. Once a call site has been seen, the hook
// takes no lock and writes nothing that another thread writes.
class AllocationHook {
 public:
  AllocationHook(const Settings& settings, const RunClock& clock, Health& health, Outbox& outbox,
                 Catalog& catalog, Metadata& metadata, RuleBook& rules, ThreadStates& threads);

  // There is one hook in a process.
  void subscribe(MonoProfilerHandle handle);

 private:
  using Word = Unwinder::Word;

  MonoProfilerGCAllocationCallback callback() const;
  void follow_interpreter(MonoProfilerHandle handle);
  void on_call(MonoMethod* method, bool is_entered);

  template <bool kIsSampled, bool kIsTraced>
  static void on_allocation(MonoProfiler* profiler, MonoObject* object) noexcept;

  template <bool kIsSampled, bool kIsTraced>
  void record(ThreadState& thread, MonoObject* object, const Word* frame_pointer);

  PathId take_path(ThreadState& thread, const Word* frame_pointer, TypeId type,
                   const StackCache::Site* recognized);
  PathId check_path(ThreadState& thread, std::optional<PathId> fast_path,
                    std::span<const Unwinder::Guess> guesses);

  static inline AllocationHook* installed_ = nullptr;

  std::atomic<Unwinding> unwinding_;
  bool is_interpreted_ = false;
  const Settings& settings_;
  const RunClock& clock_;
  Health& health_;
  Outbox& outbox_;
  Catalog& catalog_;
  Metadata& metadata_;
  RuleBook& rules_;
  ThreadStates& threads_;
};

}  // namespace heapbuddy
