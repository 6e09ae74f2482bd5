#include "profiler/mono/mono_heap_source.h"

#include <functional>

#include "profiler/mono/gc_regions.h"
#include "profiler/mono/recorded_capture.h"

namespace heapbuddy {

// A forked child has stopped recording, so it never reaches a lock that was held when it was
// copied.
template <class Work>
void MonoHeapSource::outside_pauses(const Work& work) {
  if (!Collector::is_inside_pause()) running_->parts_.health.if_recording(work);
}

void MonoHeapSource::start(Dumper& dumper) {
  if (dumper.why_no_dumps() != nullptr) return;
  running_ = this;
  dumper_ = &dumper;
  MonoProfilerHandle handle = shared_handle();
  follow_roots(handle);
  unloads_.start([this](MonoDomain* domain) {
    outside_pauses([&] {
      roots_.on_domain_unloaded(domain);
      parts_.collector.forget_vtables_of(domain);
    });
  });
  if (parts_.settings.dump_at_exit) follow_aborts(handle);
}

void MonoHeapSource::follow_roots(MonoProfilerHandle handle) {
  // SGen announces these pseudo-addresses from inside its first pause, where the registry's lock
  // and malloc are out of bounds. So they are entered here, and what comes in a pause is ignored.
  roots_.on_registered(kFinalizerQueueSlot, 1, MONO_ROOT_SOURCE_FINALIZER_QUEUE, nullptr, nullptr);
  roots_.on_registered(kCriticalFinalizerQueueSlot, 1, MONO_ROOT_SOURCE_FINALIZER_QUEUE, nullptr,
                       nullptr);
  roots_.on_registered(kEphemeronSlot, 1, MONO_ROOT_SOURCE_EPHEMERON, nullptr, nullptr);

  mono.profiler_set_gc_root_register_callback(handle, [](MonoProfiler*, const mono_byte* start,
                                                         uintptr_t bytes, MonoGCRootSource source,
                                                         const void* key, const char* name) {
    outside_pauses([&] {
      running_->roots_.on_registered(reinterpret_cast<uintptr_t>(start), bytes, source, key, name);
    });
  });
  mono.profiler_set_gc_root_unregister_callback(handle, [](MonoProfiler*, const mono_byte* start) {
    outside_pauses([&] { running_->roots_.on_unregistered(reinterpret_cast<uintptr_t>(start)); });
  });
  mono.profiler_set_vtable_loaded_callback(handle, [](MonoProfiler*, MonoVTable* vtable) {
    outside_pauses([&] {
      running_->parts_.collector.remember_vtable(vtable);
      running_->thread_statics_.on_vtable_loaded(vtable);
    });
  });
  mono.profiler_set_thread_name_callback(
      handle, [](MonoProfiler*, uintptr_t thread, const char* name) {
        outside_pauses([&] { running_->roots_.on_thread_named(thread, name); });
      });
}

void MonoHeapSource::follow_aborts(MonoProfilerHandle handle) {
  // When Main returns, Mono aborts the background threads before it announces its shutdown, and
  // what they held would show as waiting for a finalizer. So the first of those aborts takes the
  // dump, while the others wait for it, each with its stack still whole.
  mono.profiler_set_exception_throw_callback(handle, [](MonoProfiler*, MonoObject*) {
    if (mono.runtime_is_shutting_down()) outside_pauses([] { running_->shut_down_dumper(); });
  });
}

void MonoHeapSource::shut_down_dumper() {
  if (dumper_ == nullptr) return;
  const GcSafeRegion may_block;
  dumper_->shut_down([](const std::function<void()>& work) {
    const GcUnsafeRegion uses_mono;
    work();
    return true;
  });
}

std::optional<DumpMoment> MonoHeapSource::write_heap(DumpWriter& writer, const char* trigger,
                                                     const WithRuntime& with_runtime) {
  RecordedCapture capture(writer, parts_.collector, roots_, parts_.clock,
                          parts_.settings.dump_content_bytes);
  if (!unloads_.hold_off([&] { return with_runtime([&] { capture.collect(trigger); }); })) {
    return std::nullopt;
  }
  capture.write_descriptions();
  for (const ThreadStaticField& field : thread_statics_.fields()) writer.add(field);
  return DumpMoment{capture.collection(), capture.time_us()};
}

}  // namespace heapbuddy
