#include "profiler/session.h"

#include <mono/metadata/appdomain.h>
#include <mono/metadata/mono-debug.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>

#include "profiler/runtime/collector.h"

namespace heapbuddy {
namespace {

Session* session = nullptr;

template <class Work>
void if_recording(const Work& work) {
  if (session->health.is_recording()) session->health.guard(work);
}

// The last moment before the root domain exists. Mono aborts if its symbol loader is started
// twice, and by now a host program that wants it has started it.
void on_domain_loading(MonoProfiler* /*profiler*/, MonoDomain* /*domain*/) {
  if (mono_get_root_domain() != nullptr) return;
  const bool loads_symbols = session->settings.lines && !mono_debug_enabled();
  if (loads_symbols) mono_debug_init(MONO_DEBUG_FORMAT_MONO);
  session->pauses.listen_for_reasons(loads_symbols);
}

void on_runtime_initialized(MonoProfiler* /*profiler*/) {
  if_recording([] {
    session->pauses.on_runtime_initialized();
    session->control.start();
  });
}

void on_compiled(MonoProfiler* /*profiler*/, MonoMethod* /*method*/, MonoJitInfo* code) {
  const auto start = reinterpret_cast<uintptr_t>(mono_jit_info_get_code_start(code));
  if_recording(
      [&] { session->rules.forget_range(start, start + mono_jit_info_get_code_size(code)); });
}

void forget_pointers() {
  if_recording([] {
    session->metadata.forget_pointers();
    session->rules.forget_all();
  });
}

void on_domain_unloading(MonoProfiler* /*profiler*/, MonoDomain* /*domain*/) {
  session->pauses.on_domain_unloading();
  forget_pointers();
}

void on_domain_unloaded(MonoProfiler* /*profiler*/, MonoDomain* /*domain*/) {
  forget_pointers();
  session->pauses.on_domain_unloaded();
}

// Mono makes a last major collection of its own after this, with the statics still alive. Forcing
// another would only double the cost.
void on_shutdown_begin(MonoProfiler* /*profiler*/) {
  if (static_cast<uint64_t>(getpid()) != session->writer.process().pid) return;
  session->control.on_shutdown();
  for (const auto& task : session->shutdown_tasks) if_recording(task);
  PauseRecorder::label_own_collections(kShutdownReason);
}

void finish(Ending ending) {
  if (static_cast<uint64_t>(getpid()) != session->writer.process().pid) return;
  session->health.guard([&] { session->writer.finish(ending); });
}

void on_fork_in_child() {
  session->health.stop("this is a forked copy of the profiled process");
  session->writer.on_fork_in_child();
}

void subscribe(MonoProfilerHandle handle) {
  session->hook.subscribe(handle);
  mono_profiler_set_gc_event_callback(handle, [](MonoProfiler*, MonoProfilerGCEvent event,
                                                 uint32_t generation, mono_bool is_serial) {
    session->pauses.on_event(event, generation, is_serial != 0);
  });
  mono_profiler_set_gc_roots_callback(
      handle,
      [](MonoProfiler*, uint64_t count, const mono_byte* const* slots, MonoObject* const* objects) {
        session->pauses.on_roots({slots, count}, {objects, count});
      });
  mono_profiler_set_gc_resize_callback(
      handle, [](MonoProfiler*, uintptr_t bytes) { session->pauses.on_resize(bytes); });
  mono_profiler_set_jit_done_callback(handle, on_compiled);
  mono_profiler_set_domain_loading_callback(handle, on_domain_loading);
  mono_profiler_set_domain_unloading_callback(handle, on_domain_unloading);
  mono_profiler_set_domain_unloaded_callback(handle, on_domain_unloaded);
  mono_profiler_set_runtime_initialized_callback(handle, on_runtime_initialized);
  mono_profiler_set_runtime_shutdown_begin_callback(handle, on_shutdown_begin);
  mono_profiler_set_runtime_shutdown_end_callback(handle,
                                                  [](MonoProfiler*) { finish(Ending::kShutdown); });
}

}  // namespace

Session::Session(Settings chosen) : settings(std::move(chosen)) {
  if (settings.collect_every.count() != 0) {
    control.add({[this] { control.with_runtime([] { force_major_collection("collect-every"); }); },
                 settings.collect_every});
  }
}

void Session::start() {
  session = this;
  writer.start();
  subscribe(mono_profiler_create(nullptr));
  pthread_atfork(nullptr, nullptr, on_fork_in_child);
  std::atexit([] { finish(Ending::kExit); });
}

}  // namespace heapbuddy
