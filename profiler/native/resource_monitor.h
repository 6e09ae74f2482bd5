#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "profiler/native/interposer.h"
#include "profiler/native/residency.h"
#include "profiler/output/log_queue.h"
#include "profiler/support/health.h"
#include "profiler/support/resident_memory.h"

namespace heapbuddy {

// The thread that logs resources and resident memory on a timer, since a native leak causes no
// collections. Mono does not know it, so it is never suspended.
class ResourceMonitor {
 public:
  using Stage = ResourceReading::Stage;

  struct Parts {
    const RunClock& clock;
    Health& health;
    LogQueue& log_queue;
    const ResidentMemory& resident;
    ResourceRecorder& recorder;
    Interposer& interposer;
  };

  explicit ResourceMonitor(const Parts& parts) : parts_(parts), mappings_(*parts.recorder.sites) {}

  void start();

  // These queue an entry for the next reading. They are not for a hook or a pause.
  void post(const SiteStack& stack);
  void post(const FinalizableType& type);

  // The finalizer thread says what it is running: kNoType for nothing.
  void set_finalizing(TypeId type) {
    finalizing_ = type == kNoType ? 0 : parts_.clock.now_us() / 1000 << kTypeBits | (type + 1);
  }

  // Takes a reading on the calling thread, which must be free to block. Only the first of kExit
  // counts.
  void read_now(Stage stage);

 private:
  static constexpr unsigned kTypeBits = 20;

  void serve();
  void read(Stage stage, bool is_forced);
  std::optional<Residency> measure_if_due(uint64_t now_us, bool is_forced);
  bool write_sites(const std::optional<Residency>& residency);
  bool has_gaps();

  const Parts parts_;
  std::atomic<uint64_t> finalizing_{0};  // since which millisecond, and the type plus one

  std::mutex posted_lock_;
  EntryBatch<SiteStack> posted_stacks_;
  EntryBatch<FinalizableType> posted_types_;

  std::timed_mutex lock_;  // guards the rest
  MappingTable mappings_;
  ResidencyMeter meter_;
  std::vector<SiteChange> logged_;  // by site, with totals
  ByteBuffer records_;              // that the log's queue has had no room for
  Stage stage_ = Stage::kRunning;
  ResourceReading previous_;
  uint64_t measured_rss_bytes_ = 0;
  int64_t native_change_bytes_ = 0;  // since then
  uint64_t measured_us_ = 0;
  uint64_t next_measure_us_ = 0;
  bool has_changed_since_measure_ = true;
};

}  // namespace heapbuddy
