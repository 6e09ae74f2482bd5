#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "libheapbuddy/format/collector_traits.h"
#include "profiler/mono/api.h"
#include "profiler/mono/heap/collector.h"
#include "profiler/mono/sgen/phase_counters.h"
#include "profiler/mono/sgen/reasons.h"
#include "profiler/mono/sgen/sgen_roots.h"
#include "profiler/mono/sgen/survivors.h"

namespace heapbuddy {

// SGen's collections lie inside its pauses. docs/architecture.md lists the sequences of events; a
// collection is counted at its END, as some have no START.
//
// Survivors are read from the objects' headers, which is possible only while Mono reports its
// roots. That report lists every root, also in a minor collection. Where roots are many, minors
// follow Mono's move events instead, unless several workers would race to queue those.
class SgenCollector final : public Collector {
 public:
  const char* name() const override { return kSgenName; }

  void on_runtime_initialized() override;
  void on_domain_unloading() override { ++unloading_domains_; }
  void on_domain_unloaded() override;
  const void* own_thread_info() const override { return mono.thread_info_attach(); }
  std::optional<uint64_t> own_allocated_bytes() const override;
  bool has_minor_collections() const override { return true; }

  bool is_in_nursery(uint64_t address) const override;
  uint64_t size_bytes() const override;

 private:
  enum class Stage { kMinor, kMajor, kConcurrentStart, kConcurrentFinish };

  // A collection whose last moves come only at the end of the pause.
  struct Unsettled {
    Collection reported;
    uint64_t end_ns;
  };

  void subscribe() override;
  void listen_to(bool moves);
  void on_event(MonoProfilerGCEvent event, uint32_t generation, bool is_serial);
  void on_start(const WorldStopped& stopped, uint32_t generation, bool is_concurrent);
  void on_roots(std::span<const uint8_t* const> slots, std::span<MonoObject* const> objects);
  void on_moves(std::span<MonoObject* const> pairs);
  void on_end(const WorldStopped& stopped, bool is_major);
  void on_resize(uint64_t heap_bytes);
  void before_restart(const WorldStopped& stopped);
  void after_restart();

  void expect_collection(const WorldStopped& stopped);
  void settle_by_headers(const WorldStopped& stopped, Collection& reported);
  void settle_by_moves(const WorldStopped& stopped);
  void apply_walk(const WorldStopped& stopped, AddressSet seen, WalkOccasion occasion);

  static inline SgenCollector* running_ = nullptr;

  // SGen's own total is current, while its resize events come only in pauses and show shrinkage
  // late. But the total includes bookkeeping, mostly two card tables that are barely touched.
  static constexpr uint64_t kCardTableBytes = sizeof(void*) == 8 ? uint64_t{16} << 20 : 0;
  std::atomic<uint64_t> bookkeeping_bytes_{kCardTableBytes};
  std::atomic<uint64_t> resized_bytes_{0};

  std::optional<SgenSurvivors> survivors_;
  std::optional<SgenReasons> reasons_;
  PhaseCounters phases_;
  std::atomic<uint64_t (*)()> count_own_bytes_{nullptr};
  SgenRoots roots_;
  std::atomic<int> unloading_domains_{0};
  bool is_marking_concurrently_ = false;

  // For the choice between headers and moves.
  uint64_t latest_roots_ = 0;
  uint64_t latest_survivors_ = 0;
  std::optional<bool> are_moves_safe_;
  uint64_t minors_by_moves_ = 0;

  // Of the pause in progress.
  Stage stage_ = Stage::kConcurrentFinish;
  bool has_collected_ = false;
  std::optional<uint64_t> roots_clock_ns_;  // empty until the collection's first roots
  uint64_t promoted_bytes_ = 0;
  std::optional<SgenMoves> moves_;
  std::optional<Unsettled> unsettled_minor_;
  std::optional<Unsettled> unsettled_major_;
};

}  // namespace heapbuddy
