#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "profiler/control/control_thread.h"
#include "profiler/mono/heap/heap_tracer.h"
#include "profiler/output/log_queue.h"
#include "profiler/support/semaphore.h"
#include "profiler/support/termination_delay.h"
#include "profiler/trace/census_schedule.h"
#include "profiler/trace/trace.h"

namespace heapbuddy {

// Takes the holder censuses, on a thread that Mono does not know. A pause hands its heap to that
// thread and waits until the trace has begun, so the thread must never be waiting for a lock then.
// It therefore locks and allocates only while it has the turn, and a pause needs the turn first.
class CensusTaker final : public HeapTracer::Listener {
 public:
  struct Parts {
    const Settings& settings;
    const RunClock& clock;
    Health& health;
    const Accounting& accounting;
    LogQueue& log_queue;
    const Collector& collector;
    ControlThread& control;
    HeapTracer& tracer;
  };

  using Turn = std::unique_ptr<CensusTaker, void (*)(CensusTaker*)>;

  explicit CensusTaker(const Parts& parts) : parts_(parts) {}

  // Once Mono has started. It does nothing with holders=off.
  void start();

  // Cancels the census in progress, and holds off others. It blocks.
  Turn take_turn();
  // With the turn, in the work of a trace: appends a census, if one is wanted and worth its time
  // there. False if memory ran out.
  bool write(TracedHeap& heap, const TraceOccasion& occasion, const Trace& trace,
             CensusTrigger trigger, ByteBuffer& result) const;
  // With the turn, after that trace: logs what write() appended.
  void publish(Bytes census);

  // Ends the schedule, and leaves the last census to Mono's last collection. It blocks.
  void on_shutdown();
  // For the handler of a signal that is about to end the process. Returns as
  // TerminationDelay::wait().
  bool before_termination(int signal);
  // Before the log ends: waits a moment for a census that is on its way there.
  void finish();

 private:
  static constexpr int kNoTrigger = -1;

  bool wants_heap(const char* own_reason, std::optional<uint64_t> unload_age_us) override;
  void on_heap(const TraceOccasion* occasion) override;
  void on_pause_ended() override;

  void await_turn(std::chrono::milliseconds timeout) const;
  void serve();
  void plan_next();
  CensusSchedule::Reading read() const;
  Trace::Plan plan_for(CensusTrigger trigger) const;
  void begin(Trace& trace, const TraceOccasion& occasion, CensusTrigger trigger) const;
  void take_offered(const TraceOccasion& occasion);
  void take_last();
  void finish_trace(Trace& trace);
  void report_missing(const std::string& cause);
  void read_local_time();

  const Parts parts_;
  Semaphore wakes_;
  Semaphore has_begun_;
  TerminationDelay termination_;

  std::atomic<bool> is_running_{false};
  std::atomic<bool> is_closed_{false};  // only the last census may follow
  std::atomic<bool> is_turn_taken_{false};
  std::atomic<bool> is_dumping_{false};
  std::atomic<bool> is_cancelled_{false};
  std::atomic<bool> is_main_unload_{false};  // of the latest census
  std::atomic<int> wanted_{kNoTrigger};
  std::atomic<bool> allows_extra_{true};
  std::atomic<const TraceOccasion*> offered_{nullptr};
  std::atomic<unsigned> useless_pauses_{0};  // in a row
  bool has_pause_turn_ = false;              // under the collector's lock

  CensusSchedule schedule_;  // the thread's own

  // These need the turn.
  CensusTrigger trigger_ = CensusTrigger::kRoutine;
  std::vector<uint64_t> known_paths_;
  std::optional<CensusTrigger> latest_trigger_;
  uint64_t array_objects_ = 0;  // so many take as long to trace as the latest census's arrays
  int64_t local_offset_seconds_ = 0;
  TraceFault latest_fault_ = TraceFault::kNone;
  std::set<std::string> reported_causes_;
};

}  // namespace heapbuddy
