#pragma once

#include <array>
#include <optional>
#include <span>

#include "profiler/accounting/accounting.h"
#include "profiler/accounting/survivor_tables.h"
#include "profiler/support/clock.h"
#include "profiler/support/health.h"
#include "profiler/support/semaphore.h"

namespace heapbuddy {

// Turns the course of a pause into Collection records, whichever collector reports it. Its calls
// come from the thread that holds the collector's lock, in this order:
//
//   begin_pause  on_stopping  on_stopped  [end_collection]...  end_pause
//
// with on_restarting and on_restarted anywhere after on_stopped. Between on_stopped and end_pause
// it holds the Accounting's lock, and the collector updates the tracker before each end_collection.
class PauseAccounting {
 public:
  // A collection of the pause that has just ended.
  struct Finished {
    Collection record;
    const char* own_reason = nullptr;  // set if the profiler knows better than Mono why it ran
    uint64_t end_ns = 0;
  };

  // `writer` is woken when there are new records.
  PauseAccounting(const RunClock& clock, Health& health, Accounting& accounting, Semaphore& writer);

  void begin_pause();
  void on_stopping() { wait_start_ns_ = monotonic_ns(); }
  void on_stopped(const WorldStopped& stopped);
  void on_restarting() { wait_start_ns_ = monotonic_ns(); }
  void on_restarted() { restart_ns_ = monotonic_ns() - wait_start_ns_; }

  // Whether the tracker may be used.
  bool is_open() const { return holds_lock_ && health_.is_recording(); }

  template <class Work>
  void charge_to_profiler(const Work& work) {
    const uint64_t start_ns = monotonic_ns();
    work();
    charge_to_profiler_ns(monotonic_ns() - start_ns);
  }
  void charge_to_profiler_ns(uint64_t nanoseconds) { profiler_ns_ += nanoseconds; }

  // The next concurrent collection's marking starts in this pause.
  void begin_marking(const WorldStopped& stopped);

  // `reported` has what only the collector knows: the kind, its phases, what was promoted and
  // pinned. Its share of the pause ends at `end_ns`, or now.
  void end_collection(const WorldStopped& stopped, Collection reported, const char* own_reason,
                      std::optional<uint64_t> end_ns = std::nullopt);

  // In a pause or outside it.
  void on_resize(uint64_t heap_bytes);

  // Returns its collections, which stay valid until the next pause.
  std::span<const Finished> end_pause(bool is_part_of_next_collection = false);

 private:
  void queue_latest(uint64_t end_ns);
  void queue_resize(uint64_t heap_bytes);

  const RunClock& clock_;
  Health& health_;
  Accounting& accounting_;
  Semaphore& writer_;
  uint64_t previous_heap_bytes_ = 0;
  SurvivorTables survivor_tables_;

  // Of the collection in progress.
  std::optional<uint64_t> allocated_before_marking_;
  uint64_t earlier_stops_ns_ = 0;
  uint64_t longest_earlier_stop_ns_ = 0;
  uint64_t profiler_ns_ = 0;
  Usage before_;
  uint64_t recorded_bytes_before_ = 0;  // allocated, without what sampling passed over

  // Of the pause in progress.
  bool holds_lock_ = false;
  uint64_t share_start_ns_ = 0;  // where the next collection's share of the pause begins
  uint64_t wait_start_ns_ = 0;
  std::optional<uint64_t> suspend_ns_;
  std::optional<uint64_t> restart_ns_;
  std::optional<uint64_t> pending_resize_;
  std::array<Finished, 4> finished_{};  // SGen makes two at most
  size_t finished_count_ = 0;           // the latest is queued once its share of the pause is known
};

}  // namespace heapbuddy
