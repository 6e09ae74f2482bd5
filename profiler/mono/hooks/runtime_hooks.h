#pragma once

#include "profiler/control/control_thread.h"
#include "profiler/mono/api.h"
#include "profiler/mono/classes/symbol_loader.h"
#include "profiler/mono/heap/mono_heap_source.h"
#include "profiler/mono/metadata.h"

namespace heapbuddy {

struct RuntimeHookParts {
  const Settings& settings;
  const Process& process;
  Health& health;
  UnwindRules& rules;
  const StackTaker& stacks;
  Metadata& metadata;
  SymbolLoader& symbol_loader;
  RuntimeLog& runtime_log;
  Collector& collector;
  HeapTracer& tracer;
  CensusTaker& censuses;
  MonoHeapSource& heap_source;
  ControlThread& control;
  void (*on_shutdown_end)();
};

// One notice for each feature that this run would have used, and this Mono lacks.
void warn_of_lost_features(const Settings& settings, LogQueue& log_queue);

// Asks Mono to announce allocations. Throws an Error if it has started already.
void enable_allocation_events();

// Passes Mono's start-up, loading, compiling, unloading and shutdown on to the parts. None of these
// events comes in a pause. Call it once.
void subscribe_to_runtime(const RuntimeHookParts& given);

}  // namespace heapbuddy
