#pragma once

#include <span>
#include <vector>

#include "profiler/mono/collector.h"
#include "profiler/mono/heap_capture.h"

namespace heapbuddy {

// A dump of a run that is being recorded: its roots were announced, and its objects have origins.
class RecordedCapture final : public HeapCapture {
 public:
  RecordedCapture(DumpWriter& writer, Collector& collector, RootRegistry& roots,
                  const RunClock& clock, uint64_t max_content_bytes);
  ~RecordedCapture() override;

 private:
  void observe_collection(const char* reason) override;
  std::vector<RegisteredRange> find_root_ranges() override {
    return roots_.ranges_at(roots_version_);
  }

  void on_roots(const WorldStopped& stopped, std::span<const uint8_t* const> slots,
                std::span<MonoObject* const> objects) override;
  void on_walk_started(const WorldStopped& stopped, uint64_t collection) override;
  void on_walk_finished(const WorldStopped& stopped, const ObjectTracker& tracker,
                        const Usage& usage) override;

  Collector& collector_;
  RootRegistry& roots_;
  uint64_t roots_version_ = 0;
};

}  // namespace heapbuddy
