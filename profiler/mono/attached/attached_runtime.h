#pragma once

#include <functional>

#include "libheapbuddy/format/dump_writer.h"
#include "profiler/control/control_thread.h"
#include "profiler/mono/api.h"
#include "profiler/mono/classes/class_catalog.h"
#include "profiler/mono/thread_attachment.h"
#include "profiler/mono/unload_lock.h"
#include "profiler/support/clock.h"
#include "profiler/support/health.h"

namespace heapbuddy {

// Mono's side of `heap-buddy attach`. Between dumps it hears only of new classes, unloads and the
// shutdown. It is never destroyed.
class AttachedRuntime final : public ControlledRuntime {
 public:
  // Throws an Error if this Mono's heap cannot be dumped.
  explicit AttachedRuntime(const RunClock& clock);

  // Subscribes to Mono's events.
  void start(ControlThread& control);

  // On the control thread. Returns as DumpWriter::finish() does, or throws an Error.
  int write_heap(DumpWriter& writer, uint64_t max_content_bytes);

  bool run_attached(const std::function<void()>& work) override {
    return run_on_attached_thread(work);
  }
  void collect(const char* /*reason*/) override { mono.gc_collect(mono.gc_max_generation()); }

 private:
  bool with_runtime(const std::function<void()>& work);
  void await_earlier_unloads();

  const RunClock& clock_;
  uint64_t pid_ = 0;
  ControlThread* control_ = nullptr;
  MonoProfilerHandle events_ = nullptr;
  UnloadLock unloads_;
  ClassCatalog classes_{CollectorTraits{}};
  Health classes_health_;  // stopped if a class could not be noted
  bool sees_all_unloads_ = false;
};

}  // namespace heapbuddy
