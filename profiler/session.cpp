#include "profiler/session.h"

#include <mono/metadata/appdomain.h>
#include <mono/metadata/assembly.h>
#include <mono/metadata/attrdefs.h>
#include <mono/metadata/loader.h>
#include <mono/metadata/mono-debug.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>

#include "profiler/runtime/stack_takers.h"
#include "profiler/support/own_process.h"
#include "profiler/support/termination.h"

namespace heapbuddy {
namespace {

Session* session = nullptr;

bool is_forked() { return static_cast<uint64_t>(getpid()) != session->process.pid; }

// Mono goes on reading symbols after recording has stopped.
void on_assembly_loaded(MonoAssembly* assembly, void* /*data*/) {
  if (is_forked()) return;
  session->health.guard(
      [&] { session->symbol_loader.load_for(mono_assembly_get_image(assembly)); });
}

// The last moment before the root domain exists. Mono aborts if its symbol loader is started
// twice, and by now a host program that wants it has started it.
void on_domain_loading(MonoProfiler* /*profiler*/, MonoDomain* /*domain*/) {
  if (mono_get_root_domain() != nullptr) return;
  const bool loads_symbols = session->settings.lines && !mono_debug_enabled();
  if (loads_symbols) mono_debug_init(MONO_DEBUG_FORMAT_MONO);
  // The hook that is installed last runs first, so this one comes before the symbol loader's.
  mono_install_assembly_load_hook(on_assembly_loaded, nullptr);
  session->runtime_log.install(loads_symbols);
  session->collector->on_root_domain_loading();
}

void on_runtime_initialized(MonoProfiler* /*profiler*/) {
  session->health.if_recording([] {
    session->collector->on_runtime_initialized();
    session->control.start();
  });
}

void on_compiled(MonoProfiler* /*profiler*/, MonoMethod* method, MonoJitInfo* code) {
  // A P/Invoke's library is loaded when its wrapper is compiled, before the first call.
  if ((mono_method_get_flags(method, nullptr) & MONO_METHOD_ATTR_PINVOKE_IMPL) != 0) {
    yield_termination_to_libraries();
  }
  const auto start = reinterpret_cast<uintptr_t>(mono_jit_info_get_code_start(code));
  session->health.if_recording(
      [&] { session->rules.forget_range(start, start + mono_jit_info_get_code_size(code)); });
}

void forget_pointers() {
  session->health.if_recording([] {
    session->metadata.forget_pointers();
    session->rules.forget_all();
  });
}

void on_domain_unloading(MonoProfiler* /*profiler*/, MonoDomain* /*domain*/) {
  session->collector->on_domain_unloading();
  forget_pointers();
}

void on_domain_unloaded(MonoProfiler* /*profiler*/, MonoDomain* domain) {
  forget_pointers();
  if (domain == mono_get_root_domain()) return;
  session->health.if_recording([] { session->collector->on_domain_unloaded(); });
}

// Mono makes a last major collection of its own after this, with the statics still alive. Forcing
// another would only double the cost.
void on_shutdown_begin(MonoProfiler* /*profiler*/) {
  if (is_forked()) return;
  session->control.on_shutdown();
  for (const auto& task : session->shutdown_tasks) session->health.if_recording(task);
  Collector::label_own_collections(kShutdownReason);
}

void finish(Ending ending) {
  if (is_forked()) return;
  session->health.guard([&] {
    session->writer.finish(ending);
    session->gc_log.finish();
    flush_messages();
  });
}

void finish_for_signal(int signal) {
  if (is_forked()) return;
  session->writer.finish_for_signal(signal);
  session->gc_log.finish();
}

void release_memory() {
  session->gc_log.finish();
  session->catalog.release();
  const std::lock_guard locked(session->books.lock);
  session->books.release();
}

void on_fork_in_child() {
  session->health.stop("this is a forked copy of the profiled process");
  session->writer.on_fork_in_child();
  session->gc_log.on_fork_in_child();
}

void subscribe(MonoProfilerHandle handle) {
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
    const auto collect = [] { Collector::force_major_collection("collect-every"); };
    control.add({[this, collect] { control.with_runtime(collect); }, settings.collect_every});
  }
}

void Session::start() {
  session = this;
  gc_log.start();
  writer.start(release_memory);
  stacks =
      start_stack_taker(settings.unwinding, {health, outbox, catalog, metadata, rules, threads});
  hook.start(*stacks);
  collector->start({settings, health, books, pauses, outbox, gc_log, runtime_log});
  subscribe(mono_profiler_create(nullptr));
  pthread_atfork(nullptr, nullptr, on_fork_in_child);
  std::atexit([] { finish(Ending::kExit); });
  // A host program has its own plans for signals, and may make them only later.
  if (runs_in_mono_itself()) watch_for_termination(finish_for_signal);
}

}  // namespace heapbuddy
