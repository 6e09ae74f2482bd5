#pragma once

#include <optional>

#include "profiler/dumps/dumper.h"
#include "profiler/mono/heap/census_taker.h"
#include "profiler/mono/heap/heap_tracer.h"

namespace heapbuddy {

// Mono's side of a recorded run's heap dumps. There is one in a process.
class MonoHeapSource final : public HeapSource {
 public:
  struct Parts {
    const Settings& settings;
    Health& health;
    HeapTracer& tracer;
    CensusTaker& censuses;
  };

  explicit MonoHeapSource(const Parts& parts) : parts_(parts) {}

  // Subscribes to Mono's events, unless `dumper` can take no dumps.
  void start(Dumper& dumper);

  // Takes the dump of dump=exit, on a thread that Mono knows, and waits for any other.
  void shut_down_dumper();

  const char* why_no_dumps() const override { return HeapTracer::why_no_traces(); }
  std::optional<DumpMoment> write_heap(DumpWriter& writer, const char* trigger, uint64_t min_bytes,
                                       const WithRuntime& with_runtime) override;

 private:
  static inline MonoHeapSource* running_ = nullptr;

  const Parts parts_;
  Dumper* dumper_ = nullptr;
};

}  // namespace heapbuddy
