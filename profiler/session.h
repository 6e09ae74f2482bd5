#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "libheapbuddy/recording/settings.h"
#include "profiler/output/log_writer.h"
#include "profiler/runtime/allocation_hook.h"
#include "profiler/runtime/collector.h"
#include "profiler/runtime/control_thread.h"
#include "profiler/runtime/process_description.h"
#include "profiler/runtime/symbol_loader.h"

namespace heapbuddy {

// The module's parts, in the order that they depend on each other. There is one in a process, and
// it is never destroyed: other threads may allocate while the process exits.
struct Session {
  // Creates the log. Throws an Error.
  explicit Session(Settings chosen);

  // Starts the threads that write, and subscribes to Mono's events.
  void start();

  const Settings settings;
  const RunClock clock;
  const std::unique_ptr<Collector> collector = Collector::detect();
  const Process process = describe_process(settings, clock, collector->name());
  Health health;
  Semaphore writer_wakes;
  Outbox outbox{clock, writer_wakes};
  Catalog catalog{settings.depth, settings.max_contexts};
  Metadata metadata{catalog};
  SymbolLoader symbol_loader{outbox};
  RuleBook rules{[this](uintptr_t address) { return metadata.describe_code(address); }};
  ChunkPool chunks{writer_wakes};
  ThreadStates threads{chunks, rules, catalog, settings.sample_bytes};
  Books books{settings, catalog, rules, threads, *collector};
  std::unique_ptr<StackTaker> stacks;
  AllocationHook hook{settings, clock, health, metadata, threads};
  PauseAccounting pauses{clock, health, books, writer_wakes};
  RuntimeLog runtime_log{health};
  ControlThread control{health, *collector};
  GcLog gc_log{settings, process};  // before the writer, so that a bad one leaves the previous log
  LogWriter writer{settings, process, clock, health, writer_wakes, outbox, catalog, books};

  // Added before start(). They run when Mono begins to shut down, after the control thread has
  // stopped, on a thread that may force a collection.
  std::vector<std::function<void()>> shutdown_tasks;
};

}  // namespace heapbuddy
