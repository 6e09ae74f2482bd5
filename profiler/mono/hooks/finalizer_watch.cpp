#include "profiler/mono/hooks/finalizer_watch.h"

#include <atomic>

#include "profiler/mono/api_loader.h"

namespace heapbuddy {
namespace {

std::atomic<bool> is_emptying_queue{false};

}  // namespace

void watch_finalizers() {
  if (!has_feature(Feature::kFinalizers)) return;
  mono.profiler_set_gc_finalizing_callback(shared_handle(),
                                           [](MonoProfiler*) { is_emptying_queue = true; });
  mono.profiler_set_gc_finalized_callback(shared_handle(),
                                          [](MonoProfiler*) { is_emptying_queue = false; });
}

// The flag is set before an object leaves the queue, so it is read second.
bool are_finalizers_busy() {
  return (has_feature(Feature::kDumps) && mono.gc_pending_finalizers() != 0) || is_emptying_queue;
}

}  // namespace heapbuddy
