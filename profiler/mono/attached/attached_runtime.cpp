#include "profiler/mono/attached/attached_runtime.h"

#include <unistd.h>

#include <chrono>
#include <thread>

#include "profiler/mono/api_loader.h"
#include "profiler/mono/attached/attached_capture.h"
#include "profiler/mono/gc_regions.h"
#include "profiler/support/own_process.h"
#include "profiler/support/resident_memory.h"

namespace heapbuddy {

AttachedRuntime::AttachedRuntime(const RunClock& clock) : clock_(clock), pid_(getpid()) {
  if (mono.gc_max_generation() == 0) throw Error("it uses Boehm, which has no heap walk");
  if (const char* cause = runtime_support().why_without(Feature::kDumps)) throw Error(cause);
}

void AttachedRuntime::start(ControlThread& control) {
  control_ = &control;
  events_ = mono.profiler_create(reinterpret_cast<MonoProfiler*>(this));
  mono.profiler_set_runtime_shutdown_begin_callback(events_, [](MonoProfiler* self) {
    const auto& runtime = *reinterpret_cast<AttachedRuntime*>(self);
    if (is_forked_from(runtime.pid_)) return;
    const GcSafeRegion may_block;
    runtime.control_->on_shutdown();
  });
  unloads_.start([this](MonoDomain* domain) {
    classes_health_.guard([&] { classes_.on_domain_unloaded(domain); });
  });
  // The end comes first, or an unload could begin and never be seen to end.
  mono.profiler_set_domain_unloaded_callback(events_, [](MonoProfiler* self, MonoDomain* domain) {
    reinterpret_cast<AttachedRuntime*>(self)->unloads_.end_unload(domain);
  });
  mono.profiler_set_domain_unloading_callback(events_, [](MonoProfiler* self, MonoDomain* domain) {
    reinterpret_cast<AttachedRuntime*>(self)->unloads_.begin_unload(domain);
  });
}

// The shutdown may have been announced before start().
bool AttachedRuntime::with_runtime(const std::function<void()>& work) {
  return !mono.runtime_is_shutting_down() && control_->with_runtime(work);
}

// The lock knows nothing of an unload that began before start().
void AttachedRuntime::await_earlier_unloads() {
  const auto deadline = std::chrono::steady_clock::now() + UnloadLock::kTimeout;
  while (!sees_all_unloads_) {
    if (std::chrono::steady_clock::now() > deadline) throw Error(UnloadLock::kTimeoutCause);
    sees_all_unloads_ = true;
    with_runtime([&] {
      mono.domain_foreach(
          [](MonoDomain* domain, void* is_quiet) {
            if (mono.domain_is_unloading(domain)) *static_cast<bool*>(is_quiet) = false;
          },
          &sees_all_unloads_);
    });
    if (!sees_all_unloads_) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

int AttachedRuntime::write_heap(DumpWriter& writer, uint64_t max_content_bytes) {
  await_earlier_unloads();
  mono.profiler_set_vtable_loaded_callback(events_, [](MonoProfiler* self, MonoVTable* vtable) {
    auto& runtime = *reinterpret_cast<AttachedRuntime*>(self);
    if (is_forked_from(runtime.pid_)) return;
    runtime.classes_health_.if_recording([&] { runtime.classes_.on_vtable_loaded(vtable); });
  });
  const uint64_t rss_bytes = ResidentMemory().bytes();
  uint64_t heap_bytes = 0;
  HeapDump dump(writer, max_content_bytes);
  AttachedCapture capture(dump, writer, classes_, events_, clock_);
  const auto collect = [&] {
    heap_bytes = mono.gc_get_heap_size();
    capture.collect();
  };
  if (!unloads_.hold_off([&] { return with_runtime(collect); })) throw Error("it is exiting");
  if (!classes_health_.is_recording()) throw Error(classes_health_.stop_cause());
  dump.write_descriptions();
  for (const ThreadStaticField& field : classes_.thread_statics()) writer.add(field);
  return writer.finish(capture.collection(), capture.time_us(), rss_bytes, heap_bytes);
}

}  // namespace heapbuddy
