#include "profiler/mono/heap/census_taker.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <string_view>
#include <thread>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/census/census.h"
#include "profiler/mono/heap/heap_census.h"
#include "profiler/support/background_thread.h"
#include "profiler/trace/memory_headroom.h"

namespace heapbuddy {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kMaxCensusBytes = 8 << 20;
constexpr unsigned kMaxUselessPauses = 8;

// How long a trace in place may take: without a child, at a signal, and at exit. The last is more
// in a long run, and for a run's only census.
constexpr uint64_t kFallbackUs = 100'000;
constexpr uint64_t kSignalUs = 2'000'000;
constexpr uint64_t kExitUs = 10'000;
constexpr uint64_t kOnlyCensusUs = 50'000;
constexpr uint64_t kRunUsPerExitUs = 100;

// An AppDomain that lasted for this part of the run, as a test suite's does, is one of few. Its
// unload gets a census whatever the schedule says, and an exit or a dump waits this long for that.
constexpr uint64_t kRunPerMainDomain = 4;
constexpr auto kUnloadWait = 2s;

constexpr uint64_t objects_in(uint64_t microseconds) {
  return microseconds * 1000 / Trace::kNsPerObject;
}

// Each slot of an array that may have references costs about an eighth of an object.
uint64_t objects_like_arrays_of(const Census& census) {
  constexpr auto kPlain =
      std::to_array<std::string_view>({"System.Byte[", "System.Char[", "System.Int", "System.UInt",
                                       "System.Single[", "System.Double["});
  uint64_t bytes = 0;
  for (const CensusNode& node : census.nodes) {
    const std::string_view name = census.types[node.type].name;
    const auto starts_name = [&](std::string_view prefix) { return name.starts_with(prefix); };
    if (name.ends_with(']') && std::ranges::none_of(kPlain, starts_name)) bytes += node.own.bytes;
  }
  return bytes / 64;
}

}  // namespace

void CensusTaker::start() {
  if (!parts_.settings.holders || HeapTracer::why_no_traces() != nullptr) return;
  if (parts_.settings.sampling.is_by_time()) {
    schedule_ = CensusSchedule::frugal(std::thread::hardware_concurrency());
  }
  try {
    start_background_thread("heap-buddy cen", [this] { serve(); });
    is_running_ = true;
  } catch (const std::exception& error) {
    report_missing(error.what());
  }
}

bool CensusTaker::wants_heap(const char* own_reason, std::optional<uint64_t> unload_age_us) {
  const bool is_mark = own_reason != nullptr && own_reason == std::string_view(kMarkReason);
  const bool is_main_unload =
      unload_age_us && *unload_age_us * kRunPerMainDomain >= parts_.clock.now_us();
  // The collector's lock is held, so a routine census is cancelled rather than waited for.
  if (is_main_unload && !is_closed_) {
    if (!is_main_unload_) is_cancelled_ = true;
    await_turn(200ms);
    is_cancelled_ = is_closed_.load();
  }
  int wanted = wanted_;
  if ((is_main_unload || ((unload_age_us || is_mark) && allows_extra_)) && !is_closed_) {
    wanted = static_cast<int>(is_mark ? CensusTrigger::kMark : CensusTrigger::kUnload);
  }
  if (!is_running_ || wanted == kNoTrigger || is_turn_taken_.exchange(true)) return false;
  trigger_ = static_cast<CensusTrigger>(wanted);
  is_main_unload_ = is_main_unload;
  return has_pause_turn_ = true;
}

void CensusTaker::on_heap(const TraceOccasion* occasion) {
  if (!has_pause_turn_) return;
  useless_pauses_ = occasion != nullptr ? 0 : useless_pauses_ + 1;
  if (occasion == nullptr) return;
  has_pause_turn_ = false;
  offered_ = occasion;
  wakes_.post();
  while (!has_begun_.wait_for(1h)) {
  }
}

void CensusTaker::on_pause_ended() {
  if (std::exchange(has_pause_turn_, false)) is_turn_taken_ = false;
}

void CensusTaker::serve() {
  while (true) {
    const bool is_planning = parts_.health.is_recording() && !is_closed_;
    wakes_.wait_for(termination_.is_waiting() ? 1ms
                    : is_planning             ? std::chrono::microseconds(schedule_.period_us())
                                              : 1h);
    if (const TraceOccasion* occasion = offered_.exchange(nullptr)) {
      parts_.health.guard([&] { take_offered(*occasion); });
      is_turn_taken_ = false;
    } else if (termination_.is_waiting() && !is_turn_taken_.exchange(true)) {
      parts_.health.if_recording([&] { take_last(); });
      termination_.end();
    } else if (parts_.health.is_recording() && !is_closed_) {
      parts_.health.guard([&] { plan_next(); });
    }
  }
}

CensusSchedule::Reading CensusTaker::read() const {
  const Accounting::Published& figures = parts_.accounting.published;
  return {parts_.clock.now_us(), processor_ns(CLOCK_PROCESS_CPUTIME_ID) / 1000,
          figures.allocated_bytes, figures.collected_live_bytes, parts_.accounting.rss_bytes()};
}

void CensusTaker::plan_next() {
  if (useless_pauses_ >= kMaxUselessPauses && !is_turn_taken_.exchange(true)) {
    const Turn turn(this, [](CensusTaker* self) { self->is_turn_taken_ = false; });
    useless_pauses_ = 0;
    schedule_.note(CensusTrigger::kRoutine, read(), {});
    report_missing("the collector's roots could not be read");
  }
  CensusSchedule::Reading now = read();
  if (schedule_.needs_headroom(now.rss_bytes)) now.headroom_bytes = memory_headroom();
  const CensusSchedule::Wish wish = schedule_.update(now);
  allows_extra_ = schedule_.allows_extra();
  int earlier = wanted_;
  if (earlier == static_cast<int>(CensusTrigger::kExit)) return;
  wanted_.compare_exchange_strong(earlier,
                                  wish.trigger ? static_cast<int>(*wish.trigger) : kNoTrigger);
  Collector::want_minor_collection(wish.is_overdue && !is_turn_taken_ && !is_closed_ &&
                                   parts_.collector.has_minor_collections());
}

Trace::Plan CensusTaker::plan_for(CensusTrigger trigger) const {
  Trace::Plan plan{Trace::kFewObjects, objects_in(kFallbackUs), kMaxCensusBytes};
  if (latest_fault_ == TraceFault::kCrashed) {
    plan.in_place_objects = plan.fallback_objects = 0;
  } else if (trigger == CensusTrigger::kSignal) {
    plan.in_place_objects = objects_in(kSignalUs);
  } else if (trigger == CensusTrigger::kExit) {
    plan.in_place_objects = objects_in(std::max(latest_trigger_ ? kExitUs : kOnlyCensusUs,
                                                parts_.clock.now_us() / kRunUsPerExitUs));
  } else if (latest_fault_ == TraceFault::kKilled || latest_fault_ == TraceFault::kHung) {
    plan.in_place_objects = plan.fallback_objects;
  }
  if (plan.in_place_objects > Trace::kFewObjects) plan.in_place_bytes = UINT64_MAX;
  plan.in_place_objects = excess(plan.in_place_objects, array_objects_);
  plan.fallback_objects = excess(plan.fallback_objects, array_objects_);
  return plan;
}

// A process that is ending does not wait for a child.
void CensusTaker::begin(Trace& trace, const TraceOccasion& occasion, CensusTrigger trigger) const {
  if (trigger >= CensusTrigger::kSignal && occasion.objects > plan_for(trigger).in_place_objects) {
    return;
  }
  trace.begin({occasion.objects, occasion.live_bytes}, [&](ByteBuffer& result) {
    TracedHeap heap(occasion.heap);
    return !heap.failed() && write(heap, occasion, trace, trigger, result);
  });
}

bool CensusTaker::write(TracedHeap& heap, const TraceOccasion& occasion, const Trace& trace,
                        CensusTrigger trigger, ByteBuffer& result) const {
  const Trace::Plan plan = plan_for(trigger);
  const uint64_t max_objects =
      std::max(plan.in_place_objects, trigger == CensusTrigger::kExit ? 0 : plan.fallback_objects);
  if (!is_running_ || (!trace.is_off_pause() && (occasion.objects > max_objects ||
                                                 !Trace::has_room_for(occasion.objects)))) {
    return true;
  }
  CensusHead head;
  head.trigger = trigger;
  ByteBuffer entries;
  const StateClocks clocks =
      StateClocks::ago(parts_.clock.now_us() - occasion.time_us, local_offset_seconds_);
  if (!write_census_entries(heap, known_paths_, clocks, head, entries)) return false;
  head.collection = occasion.collection;
  head.time_us = occasion.time_us;
  head.allocated_bytes = occasion.allocated_bytes;
  head.is_off_pause = trace.is_off_pause();
  head.duration_us = parts_.clock.now_us() - occasion.time_us;
  head.tracing_bytes = TraceChild::own_growth_bytes();
  Encoder encoder(result);
  CensusHead::fields(head, encoder);
  result.append(entries.view());
  return true;
}

// After a child has been made, each page that the program writes to costs it a fault. Those of the
// nursery and of the module's tables alone are some thousands.
void CensusTaker::take_offered(const TraceOccasion& occasion) {
  constexpr uint64_t kMinorUs = 300;
  constexpr uint64_t kFaultsUs = 10'000;
  const uint64_t start_us = occasion.time_us;
  Trace trace(plan_for(trigger_));
  wanted_ = kNoTrigger;
  Collector::want_minor_collection(false);
  begin(trace, occasion, trigger_);
  has_begun_.post();
  finish_trace(trace);
  const CensusSchedule::Reading now = read();
  const uint64_t pause_us = trace.pause_ns() / 1000;
  schedule_.note(trigger_, now,
                 {kMinorUs + (trace.is_off_pause() ? kFaultsUs + 2 * pause_us : pause_us),
                  now.time_us - start_us, trace.result().size(), trace.is_off_pause()});
  allows_extra_ = schedule_.allows_extra();
}

void CensusTaker::take_last() {
  is_cancelled_ = false;
  sigset_t blocked;
  sigfillset(&blocked);
  parts_.collector.allow_lasting_signals(blocked);
  pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
  Trace trace(plan_for(CensusTrigger::kSignal));
  parts_.control.with_runtime([&] {
    HeapTracer::collect(kCensusReason, CollectionKind::kMinor, [&](const TraceOccasion& occasion) {
      termination_.note_progress();
      begin(trace, occasion, CensusTrigger::kSignal);
    });
  });
  finish_trace(trace);
}

void CensusTaker::finish_trace(Trace& trace) {
  const TraceFault fault = trace.finish(is_cancelled_);
  if (!trace.has_begun() || fault == TraceFault::kCancelled) return;
  if (latest_fault_ != TraceFault::kCrashed) latest_fault_ = fault;
  fault == TraceFault::kNone ? publish(trace.result()) : report_missing(describe(fault));
}

void CensusTaker::publish(Bytes census) {
  if (census.empty()) return;
  ByteBuffer record;
  RecordWriter(record, CensusHead::kTag).add_encoded(census);
  if (record.failed() || !parts_.log_queue.try_post(record.view())) {
    return report_missing("the log was too far behind");
  }
  const Census unpacked{PackedCensus(census)};
  known_paths_ = unpacked.sorted_keys();
  array_objects_ = objects_like_arrays_of(unpacked);
  latest_trigger_ = unpacked.head.trigger;
  read_local_time();
}

// The C library keeps the time zone that it reads first, so a program that needs none is spared.
void CensusTaker::read_local_time() {
  const time_t now = time(nullptr);
  std::tm local{};
  if (parts_.tracer.classes().uses_local_time() && localtime_r(&now, &local) != nullptr) {
    local_offset_seconds_ = local.tm_gmtoff;
  }
}

void CensusTaker::report_missing(const std::string& cause) {
  if (!reported_causes_.insert(cause).second) return;
  const uint64_t time_us = parts_.clock.now_us();
  parts_.log_queue.post(Notice{time_us, "a holder census is missing at " +
                                            format_milliseconds(milliseconds_of_us(time_us)) +
                                            ", and perhaps later ones, as " + cause});
}

// Gives a census in progress the time to end. A dump may be waiting for the caller, and gets none.
void CensusTaker::await_turn(std::chrono::milliseconds timeout) const {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (is_turn_taken_ && !is_dumping_ && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(100us);
  }
}

CensusTaker::Turn CensusTaker::take_turn() {
  if (is_main_unload_) await_turn(kUnloadWait);
  while (is_turn_taken_.exchange(true)) {
    is_cancelled_ = true;
    std::this_thread::sleep_for(200us);
  }
  is_cancelled_ = false;
  is_dumping_ = true;
  return {this, [](CensusTaker* self) { self->is_turn_taken_ = self->is_dumping_ = false; }};
}

void CensusTaker::on_shutdown() {
  if (!is_running_ || is_closed_.exchange(true)) return;
  Collector::want_minor_collection(false);
  const Turn turn = take_turn();
  wanted_ =
      latest_trigger_ != CensusTrigger::kExit ? static_cast<int>(CensusTrigger::kExit) : kNoTrigger;
}

bool CensusTaker::before_termination(int signal) {
  // A sender may signal the process and then its group.
  if (!termination_.begin(std::chrono::microseconds(2 * kSignalUs))) {
    return !termination_.is_in_time();
  }
  if (!is_running_ || !parts_.health.is_recording() || is_dumping_ ||
      parts_.accounting.published.live_objects > objects_in(kSignalUs) ||
      is_closed_.exchange(true)) {
    return true;
  }
  is_cancelled_ = true;
  return termination_.wait(signal, wakes_);
}

void CensusTaker::finish() {
  termination_.hold_exit();
  is_closed_ = is_cancelled_ = true;
  wanted_ = kNoTrigger;
  await_turn(200ms);
}

}  // namespace heapbuddy
