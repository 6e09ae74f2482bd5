#pragma once

#include <mono/metadata/profiler.h>

#include <functional>
#include <vector>

#include "libheapbuddy/recording/settings.h"
#include "profiler/accounting/books.h"
#include "profiler/output/log_writer.h"
#include "profiler/runtime/allocation_hook.h"
#include "profiler/runtime/control_thread.h"
#include "profiler/runtime/pause_recorder.h"

namespace heapbuddy {

// The module's parts, in the order that they depend on each other. There is one in a process, and
// it is never destroyed: other threads may allocate while the process exits.
struct Session {
  // Creates the log. Throws an Error.
  explicit Session(Settings chosen);

  // Subscribes to Mono's events and starts the writer thread.
  void start();

  const Settings settings;
  const RunClock clock;
  Health health;
  Outbox outbox{clock};
  Catalog catalog{settings.depth, settings.max_contexts};
  Metadata metadata{catalog};
  RuleBook rules{[this](uintptr_t address) { return metadata.describe_code(address); }};
  ThreadStates threads{rules, catalog, settings.sample_bytes};
  Books books{settings, catalog, rules, threads};
  AllocationHook hook{settings, clock, health, outbox, catalog, metadata, rules, threads};
  PauseRecorder pauses{settings, clock, health, outbox, books};
  ControlThread control{health};
  LogWriter writer{settings, clock, health, outbox, catalog, books};

  // Added before start(). They run when Mono begins to shut down, after the control thread has
  // stopped, on a thread that may force a collection.
  std::vector<std::function<void()>> shutdown_tasks;
};

}  // namespace heapbuddy
