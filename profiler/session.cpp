#include "profiler/session.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>

#include "profiler/mono/boehm/boehm_collector.h"
#include "profiler/mono/gc_regions.h"
#include "profiler/mono/hooks/finalizer_watch.h"
#include "profiler/mono/hooks/runtime_hooks.h"
#include "profiler/mono/sgen/sgen_collector.h"
#include "profiler/support/clock.h"
#include "profiler/support/own_process.h"
#include "profiler/support/termination.h"

namespace heapbuddy {
namespace {

Session* session = nullptr;

bool is_forked() { return is_forked_from(session->process.pid); }

std::unique_ptr<Collector> choose_collector() {
  if (BoehmCollector::is_in_use()) return std::make_unique<BoehmCollector>();
  return std::make_unique<SgenCollector>();
}

void finish(Ending ending) {
  if (is_forked()) return;
  session->health.guard([&] {
    session->hook.finish();
    session->censuses.finish();
    if (session->resources) session->resources->finish();
    session->writer.finish(ending);
    session->gc_log.finish();
    flush_messages();
  });
}

bool finish_for_signal(int signal) {
  if (is_forked()) return true;
  if (!session->censuses.before_termination(signal)) return false;
  // A second signal, on another thread, must not end the process while the first ends the log.
  // A pause can suspend the first for any time, so that has only as long as its waits may take.
  constexpr uint64_t kEndingNs = 3'000'000'000;
  static std::atomic<uint64_t> ended_by_ns{0};
  if (uint64_t deadline_ns = 0;
      !ended_by_ns.compare_exchange_strong(deadline_ns, monotonic_ns() + kEndingNs)) {
    return monotonic_ns() >= deadline_ns;
  }
  session->writer.finish_for_signal(signal);
  session->gc_log.finish();
  return true;
}

void release_memory() {
  session->gc_log.finish();
  session->contexts.release();
  const std::lock_guard locked(session->accounting.lock);
  session->accounting.release();
}

void on_fork_in_child() {
  session->health.stop("this is a forked copy of the profiled process");
  if (session->resources) session->resources->on_fork_in_child();
  session->writer.on_fork_in_child();
  session->gc_log.on_fork_in_child();
}

}  // namespace

Session::Session(Settings chosen) : settings(std::move(chosen)), collector(choose_collector()) {}

void Session::start() {
  session = this;
  gc_log.start();
  writer.start(release_memory);
  stacks = start_stack_taker(settings.unwinding,
                             {health, log_queue, contexts, metadata, rules, threads});
  hook.start(*stacks, log_queue);
  meter.start(*stacks);
  watch_finalizers();
  collector->start({settings, health, accounting, pauses, log_queue, gc_log, runtime_log});
  if (HeapTracer::why_no_traces() == nullptr &&
      (settings.holders || dumper.why_no_dumps() == nullptr)) {
    tracer.start(censuses);
  }
  heap_source.start(dumper);
  subscribe_to_runtime({settings, process, health, rules, *stacks, metadata, symbol_loader,
                        runtime_log, *collector, tracer, censuses, heap_source, control,
                        [] { finish(Ending::kShutdown); }});
  if (early_resources) {
    resources.emplace(*early_resources,
                      ResourceHooks::Parts{process, clock, health, log_queue, accounting.resident(),
                                           contexts, metadata, control});
    resources->start();
  }
  pthread_atfork(nullptr, nullptr, on_fork_in_child);
  std::atexit([] { finish(Ending::kExit); });
  // A host program may install its own signal handlers later, so only mono itself gets ours.
  if (runs_in_mono_itself()) watch_for_termination(finish_for_signal);
}

Session* Session::recording() {
  return session != nullptr && !is_forked() && session->health.is_recording() ? session : nullptr;
}

}  // namespace heapbuddy
