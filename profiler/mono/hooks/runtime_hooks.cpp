#include "profiler/mono/hooks/runtime_hooks.h"

#include "profiler/mono/api_loader.h"
#include "profiler/mono/gc_regions.h"
#include "profiler/support/own_process.h"

namespace heapbuddy {
namespace {

const RuntimeHookParts* parts = nullptr;

// This also runs after recording has stopped, because Mono still reads symbol files and a damaged
// one would crash it.
void on_assembly_loaded(MonoAssembly* assembly, void* /*data*/) {
  if (is_forked_from(parts->process.pid)) return;
  parts->health.guard([&] {
    parts->symbol_loader.load_for(mono.assembly_get_image(assembly), parts->stacks.gives_lines());
  });
}

// This is the last event before the root domain exists. Mono aborts if its symbol loader is started
// twice, and by now a host program that wants it has started it.
void on_domain_loading(MonoProfiler* /*profiler*/, MonoDomain* /*domain*/) {
  if (mono.get_root_domain() != nullptr) return;
  const bool loads_symbols =
      parts->settings.lines && has_feature(Feature::kLines) && !mono.debug_enabled();
  if (loads_symbols) mono.debug_init(MONO_DEBUG_FORMAT_MONO);
  // The hook that is installed last runs first, so this one comes before the symbol loader's.
  mono.install_assembly_load_hook(on_assembly_loaded, nullptr);
  parts->runtime_log.install(loads_symbols);
  parts->collector.on_root_domain_loading();
}

void on_runtime_initialized(MonoProfiler* /*profiler*/) {
  parts->health.if_recording([] {
    parts->collector.on_runtime_initialized();
    parts->control.start();
    parts->censuses.start();
  });
}

// Mono keeps a dynamic method's descriptor while a profiler is loaded, but a fork may free it.
void forget_method(MonoProfiler* /*profiler*/, MonoMethod* method) {
  parts->health.if_recording([&] { parts->metadata.forget_method(method); });
}

void on_compiled(MonoProfiler* profiler, MonoMethod* method, MonoJitInfo* code) {
  if (!has_feature(Feature::kDynamicMethods)) forget_method(profiler, method);
  const auto start = reinterpret_cast<uintptr_t>(mono.jit_info_get_code_start(code));
  parts->health.if_recording(
      [&] { parts->rules.forget_range(start, start + mono.jit_info_get_code_size(code)); });
}

void forget_pointers() {
  parts->health.if_recording([] {
    parts->metadata.forget_pointers();
    parts->rules.forget_all();
  });
}

void on_domain_unloading(MonoProfiler* /*profiler*/, MonoDomain* domain) {
  parts->collector.on_domain_unloading();
  forget_pointers();
  parts->tracer.on_domain_unloading(domain);
}

void on_domain_unloaded(MonoProfiler* /*profiler*/, MonoDomain* domain) {
  forget_pointers();
  if (domain == mono.get_root_domain()) return;
  parts->health.if_recording([] { parts->collector.on_domain_unloaded(); });
  parts->tracer.on_domain_unloaded(domain);
}

// Mono makes a last major collection of its own after this, with the statics still alive. Forcing
// another would only double the cost.
void on_shutdown_begin(MonoProfiler* /*profiler*/) {
  if (is_forked_from(parts->process.pid)) return;
  {
    const GcSafeRegion may_block;
    parts->control.on_shutdown();
  }
  parts->health.if_recording([] {
    parts->heap_source.shut_down_dumper();
    const GcSafeRegion may_block;
    parts->censuses.on_shutdown();
  });
  Collector::label_own_collections(kShutdownReason);
}

bool is_missed(Feature feature, const Settings& settings) {
  switch (feature) {
    case Feature::kLines: return settings.lines;
    case Feature::kDumps: return settings.holders;  // otherwise the dumper tells
    case Feature::kHandles:
    case Feature::kFinalizers:
    case Feature::kAssemblies:
    case Feature::kDynamicMethods: return settings.native;
    case Feature::kInterpreter: return mono.use_interpreter != nullptr && *mono.use_interpreter;
    case Feature::kReasons: return runs_in_mono_itself();
    case Feature::kPhases:
    case Feature::kNativeThreads: break;
  }
  return true;
}

}  // namespace

void warn_of_lost_features(const Settings& settings, LogQueue& log_queue) {
  for (const LostFeature& lost : runtime_support().lost) {
    if (is_missed(lost.feature, settings)) log_queue.warn(lost.notice);
  }
}

void enable_allocation_events() {
  if (mono.profiler_enable_allocations()) return;
  throw Error("loaded too late to see allocations; call mono_profiler_load before mono_jit_init");
}

void subscribe_to_runtime(const RuntimeHookParts& given) {
  parts = new RuntimeHookParts(given);
  MonoProfilerHandle handle = shared_handle();
  mono.profiler_set_jit_done_callback(handle, on_compiled);
  mono.profiler_set_method_free_callback(handle, forget_method);
  mono.profiler_set_domain_loading_callback(handle, on_domain_loading);
  mono.profiler_set_domain_unloading_callback(handle, on_domain_unloading);
  mono.profiler_set_domain_unloaded_callback(handle, on_domain_unloaded);
  mono.profiler_set_runtime_initialized_callback(handle, on_runtime_initialized);
  mono.profiler_set_runtime_shutdown_begin_callback(handle, on_shutdown_begin);
  mono.profiler_set_runtime_shutdown_end_callback(handle,
                                                  [](MonoProfiler*) { parts->on_shutdown_end(); });
}

}  // namespace heapbuddy
