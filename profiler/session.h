#pragma once

#include <memory>
#include <optional>

#include "libheapbuddy/format/settings.h"
#include "profiler/control/control_thread.h"
#include "profiler/control/triggers.h"
#include "profiler/mono/classes/symbol_loader.h"
#include "profiler/mono/heap/collector.h"
#include "profiler/mono/heap/mono_heap_source.h"
#include "profiler/mono/hooks/allocation_hook.h"
#include "profiler/mono/hooks/allocation_meter.h"
#include "profiler/mono/hooks/resource_hooks.h"
#include "profiler/mono/hooks/stack_takers.h"
#include "profiler/mono/process_description.h"
#include "profiler/output/log_writer.h"

namespace heapbuddy {

// The module's parts, in the order that they depend on each other. There is one in a process, and
// it is never destroyed: other threads may allocate while the process exits.
struct Session {
  // Creates the log. Throws an Error.
  explicit Session(Settings chosen);

  // Starts the threads that write, and subscribes to Mono's events.
  void start();

  // Null unless this process is being recorded.
  static Session* recording();

  const Settings settings;
  const RunClock clock;
  const std::optional<EarlyResourceParts> early_resources =
      settings.native ? std::make_optional<EarlyResourceParts>(settings.sampling) : std::nullopt;
  const std::unique_ptr<Collector> collector;
  const Process process = describe_process(settings, clock, collector->name());
  Health health;
  Semaphore writer_wakes;
  LogQueue log_queue{clock, writer_wakes};
  ContextTable contexts{settings.depth, settings.max_contexts};
  Metadata metadata{contexts};
  SymbolLoader symbol_loader{log_queue};
  UnwindRules rules{frame_rule_reader(metadata)};
  ChunkPool chunks{writer_wakes};
  ThreadStates threads{chunks, rules, contexts, settings.sampling};
  Accounting accounting{settings, contexts, rules, threads, *collector};
  std::unique_ptr<StackTaker> stacks;
  AllocationHook hook{settings, clock, health, metadata, threads, *collector};
  AllocationMeter meter{health, metadata, contexts, threads};
  PauseAccounting pauses{clock, health, accounting, writer_wakes};
  RuntimeLog runtime_log{health};
  ControlThread control{health, *collector};
  GcLog gc_log{settings, process};  // before the writer, so that a bad one leaves the previous log
  LogWriter writer{settings, process, clock, health, writer_wakes, log_queue, contexts, accounting};
  HeapTracer tracer{{process, clock, health, accounting, *collector}};
  CensusTaker censuses{
      {settings, clock, health, accounting, log_queue, *collector, control, tracer}};
  MonoHeapSource heap_source{{settings, health, tracer, censuses}};
  Dumper dumper{{settings, process, clock, health, contexts, log_queue, heap_source},
                writer.path()};
  Triggers triggers{settings, process, clock, accounting.published, dumper, writer, control};
  std::optional<ResourceHooks> resources;
};

}  // namespace heapbuddy
