#include "profiler/accounting/pause_accounting.h"

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {

PauseAccounting::PauseAccounting(const RunClock& clock, Health& health, Accounting& accounting,
                                 Semaphore& writer)
    : clock_(clock), health_(health), accounting_(accounting), writer_(writer) {}

void PauseAccounting::begin_pause() {
  share_start_ns_ = monotonic_ns();
  restart_ns_.reset();
  finished_count_ = 0;
}

// The accounting's lock is taken only once the world has stopped. A thread in exit() waits for the
// writer and the writer for this lock, so holding it while waiting for that thread would deadlock.
void PauseAccounting::on_stopped(const WorldStopped& /*stopped*/) {
  if (!health_.is_recording()) return;
  suspend_ns_ = monotonic_ns() - wait_start_ns_;
  charge_to_profiler([&] {
    if (!holds_lock_) accounting_.lock.lock();
    holds_lock_ = true;
    accounting_.take_allocations();
    accounting_.accountants.set_event_time(clock_.now_us());
    before_ = accounting_.usage();
    recorded_bytes_before_ = accounting_.accountants.usage().allocated_bytes;
  });
}

void PauseAccounting::begin_marking(const WorldStopped& /*stopped*/) {
  if (!allocated_before_marking_) allocated_before_marking_ = before_.allocated_bytes;
}

void PauseAccounting::end_collection(const WorldStopped& stopped, Collection reported,
                                     const char* own_reason, std::optional<uint64_t> end_ns) {
  if (finished_count_ == finished_.size()) health_.stop("one pause held too many collections");
  accounting_.check(health_);
  if (!is_open()) return;
  if (finished_count_ > 0) queue_latest(finished_[finished_count_ - 1].end_ns);

  Collection& record = reported;
  charge_to_profiler([&] {
    record.number = accounting_.accountants.epoch();
    record.deferred = !accounting_.accountants.close_epoch();
    record.after = accounting_.usage();
    accounting_.tracker.start_epoch(record.after.allocated_bytes);
    if (record.kind != CollectionKind::kMajor || record.deferred) return;
    survivor_tables_.take_if_due(stopped, accounting_.tracker, accounting_.accountants,
                                 record.after.allocated_bytes, clock_.now_us(), own_reason);
  });
  record.freed_objects = before_.live_objects - record.after.live_objects;
  // Bytes added to a late-sized string during this pause count as allocated, and must not reduce
  // what was freed.
  record.freed_bytes = before_.live_bytes - record.after.live_bytes +
                       accounting_.accountants.usage().allocated_bytes - recorded_bytes_before_;
  for (const uint64_t heap_bytes : {before_.heap_bytes, record.after.heap_bytes}) {
    record.heap_gained_bytes += excess(heap_bytes, previous_heap_bytes_);
    record.heap_released_bytes += excess(previous_heap_bytes_, heap_bytes);
    previous_heap_bytes_ = heap_bytes;
  }
  record.phases_ns[kSuspend] = std::exchange(suspend_ns_, std::nullopt);
  record.profiler_ns = std::exchange(profiler_ns_, 0);
  if (record.kind == CollectionKind::kMajor) {
    const std::optional<uint64_t> marking = std::exchange(allocated_before_marking_, std::nullopt);
    if (record.concurrent) record.allocated_before_marking = marking;
    accounting_.published.major_time_us = clock_.now_us();
    accounting_.published.major_allocated_bytes = record.after.allocated_bytes;
  }
  accounting_.published.collected_live_bytes = accounting_.published.live_bytes =
      record.after.live_bytes;
  before_ = record.after;
  recorded_bytes_before_ = accounting_.accountants.usage().allocated_bytes;
  finished_[finished_count_++] = {record, own_reason, end_ns.value_or(monotonic_ns())};
}

void PauseAccounting::queue_latest(uint64_t end_ns) {
  Collection& record = finished_[finished_count_ - 1].record;
  record.time_us = clock_.us_at(share_start_ns_);
  record.pause_ns = end_ns - std::exchange(share_start_ns_, end_ns);
  if (earlier_stops_ns_ != 0) {
    record.longest_stop_ns = std::max(record.pause_ns, std::exchange(longest_earlier_stop_ns_, 0));
    record.pause_ns += std::exchange(earlier_stops_ns_, 0);
  }
  record.after.rss_bytes = accounting_.rss_bytes();
  if (record.deferred) return accounting_.accountants.queue(record);
  write_record(accounting_.accountants.records(), record);
}

void PauseAccounting::on_resize(uint64_t heap_bytes) {
  if (holds_lock_) {
    pending_resize_ = heap_bytes;
  } else if (health_.is_recording()) {
    const std::lock_guard locked(accounting_.lock);
    accounting_.take_allocations();
    queue_resize(heap_bytes);
    writer_.post();
  }
}

void PauseAccounting::queue_resize(uint64_t heap_bytes) {
  const Usage& usage = accounting_.accountants.usage();
  accounting_.accountants.queue(
      Resize{clock_.now_us(), heap_bytes, usage.live_objects, usage.live_bytes});
  ++accounting_.resizes;
}

std::span<const PauseAccounting::Finished> PauseAccounting::end_pause(
    bool is_part_of_next_collection) {
  if (!holds_lock_) return {};
  const uint64_t end_ns = monotonic_ns();
  if (finished_count_ > 0) {
    Collection& last = finished_[finished_count_ - 1].record;
    last.phases_ns[kRestart] = restart_ns_;
    last.after.heap_bytes = accounting_.heap.size_bytes();
    last.profiler_ns += profiler_ns_;
    queue_latest(end_ns);
  }
  if (is_part_of_next_collection) {
    earlier_stops_ns_ += end_ns - share_start_ns_;
    longest_earlier_stop_ns_ = std::max(longest_earlier_stop_ns_, end_ns - share_start_ns_);
  } else {
    profiler_ns_ = 0;
  }
  if (pending_resize_) queue_resize(*std::exchange(pending_resize_, std::nullopt));
  holds_lock_ = false;
  accounting_.lock.unlock();
  writer_.post();
  return std::span(finished_).first(finished_count_);
}

}  // namespace heapbuddy
