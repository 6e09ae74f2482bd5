// A second profiler module, for the benchmarks. It times the collector's pauses in the same way
// under every profiler and under none. As `--profile=probe:floor` it also subscribes an empty
// allocation callback, which is the least that any allocation profiler can cost.

#include <mono/metadata/profiler.h>

#include <algorithm>
#include <cstdio>
#include <string_view>

#include "profiler/support/clock.h"

namespace {

uint64_t pause_start_ns = 0;
uint64_t total_ns = 0;
uint64_t longest_ns = 0;

void on_event(MonoProfiler* /*profiler*/, MonoProfilerGCEvent event, uint32_t /*generation*/,
              mono_bool /*is_serial*/) {
  if (event == MONO_GC_EVENT_PRE_STOP_WORLD) pause_start_ns = heapbuddy::monotonic_ns();
  if (event != MONO_GC_EVENT_POST_START_WORLD_UNLOCKED) return;
  const uint64_t pause_ns = heapbuddy::monotonic_ns() - pause_start_ns;
  total_ns += pause_ns;
  longest_ns = std::max(longest_ns, pause_ns);
}

void on_shutdown(MonoProfiler* /*profiler*/) {
  std::fprintf(stderr, "pauses %f %f\n", static_cast<double>(total_ns) / 1e9,
               static_cast<double>(longest_ns) / 1e9);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void mono_profiler_init_probe(const char* description) {
  MonoProfilerHandle handle = mono_profiler_create(nullptr);
  mono_profiler_set_gc_event_callback(handle, on_event);
  mono_profiler_set_runtime_shutdown_end_callback(handle, on_shutdown);
  if (std::string_view(description).ends_with(":floor")) {
    mono_profiler_enable_allocations();
    mono_profiler_set_gc_allocation_callback(handle, [](MonoProfiler*, MonoObject*) {});
  }
}
