#pragma once

#include <mono/metadata/profiler.h>

#include <atomic>
#include <optional>

#include "profiler/accounting/books.h"
#include "profiler/liveness/heap_census.h"
#include "profiler/output/outbox.h"
#include "profiler/runtime/heap_observer.h"
#include "profiler/runtime/phase_counters.h"
#include "profiler/runtime/reason_listener.h"
#include "profiler/support/health.h"

namespace heapbuddy {

// Turns the collector's events into settled accounts and Collection records. Every on_ function
// runs on the thread that holds the collector's lock. docs/architecture.md lists the sequences of
// events; a collection is counted at its END, as some have no START.
class PauseRecorder {
 public:
  PauseRecorder(const Settings& settings, const RunClock& clock, Health& health, Outbox& outbox,
                Books& books);

  void on_event(MonoProfilerGCEvent event, uint32_t generation, bool is_serial);
  void on_roots(std::span<const uint8_t* const> slots, std::span<MonoObject* const> objects);
  void on_resize(uint64_t heap_bytes);

  // The rest are for any thread, outside a pause.
  void listen_for_reasons(bool loads_symbols) { reasons_.install(loads_symbols); }
  void on_runtime_initialized() { phases_.find_counters(); }
  void on_domain_unloading() { ++unloading_domains_; }
  void on_domain_unloaded() { --unloading_domains_; }

  // Gives a reason, and perhaps an observer, to the full collections that the calling thread
  // starts from now on. Null takes them back.
  static void label_own_collections(const char* reason, HeapObserver* observer = nullptr);

  // Whether the calling thread has stopped the world, for events that may come at either time.
  static bool is_inside_pause();

  // Not yet collected, as of the latest collection.
  uint64_t live_bytes() const { return live_bytes_; }

 private:
  enum class Stage { kMinor, kMajor, kConcurrentStart, kConcurrentFinish };

  void begin_pause();
  void on_world_stopped();
  void on_start(uint32_t generation, bool is_concurrent);
  void on_end(const WorldStopped& stopped, uint32_t generation);
  void settle_sgen(const WorldStopped& stopped, bool is_major);
  void take_census(const WorldStopped& stopped, CensusOccasion occasion, HeapObserver* observer);
  void close_collection(const WorldStopped& stopped, bool is_major);
  void expect_collection(const WorldStopped& stopped);
  void queue_finished(uint64_t end_ns);
  void queue_resize(uint64_t heap_bytes);
  void end_pause();

  HeapObserver* observer() const;

  template <class Work>
  void charge_to_profiler(const Work& work);

  const Settings& settings_;
  const RunClock& clock_;
  Health& health_;
  Outbox& outbox_;
  Books& books_;
  const bool is_boehm_;
  PhaseCounters phases_;
  ReasonListener reasons_;
  std::atomic<int> unloading_domains_{0};
  std::atomic<uint64_t> live_bytes_{0};
  uint64_t previous_heap_bytes_ = 0;

  // Of the pause in progress.
  bool holds_books_ = false;
  uint64_t share_start_ns_ = 0;  // where the next collection's share of the pause begins
  uint64_t wait_start_ns_ = 0;
  std::optional<uint64_t> restart_ns_;
  std::optional<uint64_t> pending_resize_;
  Stage stage_ = Stage::kConcurrentFinish;
  bool has_read_headers_ = false;
  bool is_marking_concurrently_ = false;
  Usage before_;
  Collection current_;
  std::optional<Collection> finished_;  // waits to learn whether it is the pause's last
  uint64_t finished_ns_ = 0;
};

}  // namespace heapbuddy
