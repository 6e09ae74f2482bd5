#include "profiler/mono/api_loader.h"

#include <dlfcn.h>

#include <optional>
#include <type_traits>
#include <utility>

#include "profiler/mono/api.h"
#include "profiler/mono/hidden_symbols.h"
#include "profiler/mono/runtime_finder.h"

namespace heapbuddy {
namespace {

void* runtime = nullptr;
const RuntimeSupport* support = nullptr;

template <class Pointer>
bool find(Pointer& entry, const char* name) {
  entry = reinterpret_cast<Pointer>(dlsym(runtime, name));
  return entry != nullptr;
}

// Boehm is a library inside Mono, and a fork's build need not export it. Unity's also has a static
// GC_is_full_gc.
void* address_in_boehm(const char* name, std::optional<size_t> variable_size = std::nullopt) {
  void* const exported = dlsym(runtime, name);
  if (exported != nullptr || mono.gc_max_generation() != 0) return exported;
  return find_hidden_symbol(dlsym(runtime, kRuntimeMarker), name, variable_size);
}

template <class Symbol>
void find_in_boehm(Symbol*& entry, const char* name) {
  std::optional<size_t> variable_size;
  if constexpr (!std::is_function_v<Symbol>) variable_size = sizeof(Symbol);
  entry = reinterpret_cast<Symbol*>(address_in_boehm(name, variable_size));
}

bool has_function(const char* name) {
  return (is_boehm_symbol(name) ? address_in_boehm(name) : dlsym(runtime, name)) != nullptr;
}

template <class Result, class... Arguments>
void disable(Result (*&entry)(Arguments...)) {
  entry = [](Arguments...) { return Result(); };
}

void find_all() {
#define HEAP_BUDDY_ENTRY(name) \
  if (!find(mono.name, "mono_" #name)) disable(mono.name);
  HEAP_BUDDY_ENTRIES
#undef HEAP_BUDDY_ENTRY

  find(mono.use_interpreter, "mono_use_interpreter");
  find(mono.lookup_internal_call, "mono_lookup_internal_call");
  find(mono.internal_current_level, "mono_internal_current_level");
  find(mono.internal_current_mask, "mono_internal_current_mask");
  find_in_boehm(mono.GC_base, "GC_base");
  find_in_boehm(mono.GC_is_marked, "GC_is_marked");
  find_in_boehm(mono.GC_get_suspend_signal, "GC_get_suspend_signal");
  find_in_boehm(mono.GC_get_thr_restart_signal, "GC_get_thr_restart_signal");
  find_in_boehm(mono.GC_set_on_collection_event, "GC_set_on_collection_event");
  find_in_boehm(mono.GC_get_on_collection_event, "GC_get_on_collection_event");
  find_in_boehm(mono.GC_notify_event, "GC_notify_event");
  find_in_boehm(mono.GC_gc_no, "GC_gc_no");
  find_in_boehm(mono.GC_is_full_gc, "GC_is_full_gc");
}

// Half of a feature would mislead: handles whose deletion is not announced would all seem leaked.
void disable_lost_features() {
#define HEAP_BUDDY_ENTRY(name) disable(mono.name);
#define HEAP_BUDDY_DISABLE(feature, functions) \
  if (!has_feature(Feature::feature)) {        \
    functions(HEAP_BUDDY_ENTRY)                \
  }
  HEAP_BUDDY_FEATURES(HEAP_BUDDY_DISABLE)
#undef HEAP_BUDDY_DISABLE
#undef HEAP_BUDDY_ENTRY
}

}  // namespace

constinit MonoApi mono{};

const char* load_mono_api(const void* caller) {
  if (support != nullptr) return nullptr;
  runtime = find_runtime(caller);
  find_all();
  RuntimeSupport found = assess_runtime(has_function, mono.gc_max_generation() == 0);
  // A failed lookup leaves a message, which the program's own next dlerror() must not get.
  dlerror();
  if (found.missing != nullptr) return found.missing;
  support = new RuntimeSupport(std::move(found));
  disable_lost_features();
  return nullptr;
}

const RuntimeSupport& runtime_support() { return *support; }

MonoProfilerHandle shared_handle() {
  static MonoProfilerHandle handle = mono.profiler_create(nullptr);
  return handle;
}

}  // namespace heapbuddy
