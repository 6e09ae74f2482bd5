#include "profiler/mono/hooks/stack_end.h"

#include <unistd.h>

#include <algorithm>

#include "profiler/mono/api_loader.h"
#include "profiler/mono/heap/collector.h"

namespace heapbuddy {
namespace {

// Mono's guard begins one page above a stack's lowest address.
constexpr uintptr_t kGuardBytes = 32 << 10;
// The margin above the guard must hold the hook's own frames and one step of the recursion. A small
// stack gets only a share of its size, so that its ordinary use stays out of the margin.
constexpr uintptr_t kMarginBytes = 32 << 10;
constexpr uintptr_t kStackPerMargin = 8;

}  // namespace

void StackEnd::watch(MonoProfilerGCAllocationCallback callback, Health& health,
                     LogQueue& log_queue) {
  const uintptr_t page = getpagesize();
  watching_ = this;
  guard_top_ = page + std::max(page, kGuardBytes);
  margin_ = kMarginBytes;
  callback_ = callback;
  health_ = &health;
  log_queue_ = &log_queue;
  MonoProfilerHandle handle = mono.profiler_create(nullptr);
  mono.profiler_set_exception_throw_callback(handle, [](MonoProfiler*, MonoObject*) {
    if (!Collector::is_inside_pause()) watching_->resume_callback();
  });
  mono.profiler_set_gc_event_callback(
      handle, [](MonoProfiler*, MonoProfilerGCEvent event, uint32_t, mono_bool) {
        if (event == MONO_GC_EVENT_POST_START_WORLD_UNLOCKED) watching_->resume_callback();
      });
}

void StackEnd::switch_callback(bool is_on) {
  is_on_ = is_on;
  mono.profiler_set_gc_allocation_callback(shared_handle(),
                                           is_on && !is_suspended_ ? callback_ : nullptr);
}

bool StackEnd::suspend_callback(uintptr_t height, uintptr_t stack_bytes) {
  if (height - guard_top_ >= stack_bytes / kStackPerMargin) return false;
  is_suspended_ = true;
  mono.profiler_set_gc_allocation_callback(shared_handle(), nullptr);
  return true;
}

void StackEnd::resume_callback() {
  if (!is_suspended_ || !is_suspended_.exchange(false)) return;
  mono.profiler_set_gc_allocation_callback(shared_handle(), is_on_ ? callback_ : nullptr);
  if (has_warned_.exchange(true)) return;
  health_->if_recording([&] {
    log_queue_->warn(
        "a thread reached the end of its stack; allocations from then until the next exception or "
        "collection are not recorded");
  });
}

}  // namespace heapbuddy
