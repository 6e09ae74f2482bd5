#pragma once

#include <optional>

#include "profiler/dumps/dumper.h"
#include "profiler/mono/api.h"
#include "profiler/mono/api_loader.h"
#include "profiler/mono/collector.h"
#include "profiler/mono/root_registry.h"
#include "profiler/mono/thread_statics.h"
#include "profiler/mono/unload_lock.h"

namespace heapbuddy {

// Mono's side of heap dumps: it follows roots and unloads all through the run, and captures the
// heap when asked. There is one in a process.
class MonoHeapSource final : public HeapSource {
 public:
  struct Parts {
    const Settings& settings;
    const Process& process;
    const RunClock& clock;
    Health& health;
    Collector& collector;
  };

  explicit MonoHeapSource(const Parts& parts) : parts_(parts) {}

  // Subscribes to Mono's events, unless `dumper` can take no dumps.
  void start(Dumper& dumper);
  // Takes the dump of dump=exit, on a thread that Mono knows, and waits for any other.
  void shut_down_dumper();
  UnloadLock& unloads() { return unloads_; }

  const char* why_no_dumps() const override {
    return runtime_support().why_without(Feature::kDumps);
  }
  std::optional<DumpMoment> write_heap(DumpWriter& writer, const char* trigger,
                                       const WithRuntime& with_runtime) override;

 private:
  void follow_roots(MonoProfilerHandle handle);
  void follow_aborts(MonoProfilerHandle handle);

  template <class Work>
  static void outside_pauses(const Work& work);

  static inline MonoHeapSource* running_ = nullptr;

  const Parts parts_;
  Dumper* dumper_ = nullptr;
  RootRegistry roots_;
  ThreadStatics thread_statics_;
  UnloadLock unloads_;
};

}  // namespace heapbuddy
