#include "profiler/output/log_writer.h"

#include "libheapbuddy/format/record_sink.h"
#include "profiler/support/background_thread.h"

namespace heapbuddy {
namespace {

using namespace std::chrono_literals;

// The header's totals are refreshed on every tick, and counts by context on every second one.
constexpr uint64_t kTickNs = 200'000'000;

// An idle program gets a Progress record this often, about 40 bytes, to show that it was alive and
// how large.
constexpr uint64_t kHeartbeatUs = 60'000'000;
constexpr uint64_t kNoticeableRssBytes = uint64_t{256} << 10;

// How long the end of the process waits: for a slow disk, for anything else, and for a pause that
// another thread is in.
constexpr auto kDiskTimeout = 10s;
constexpr auto kExitTimeout = 1s;
constexpr auto kPauseTimeout = 200ms;

constexpr size_t kKeptBufferBytes = size_t{1} << 20;

void empty(ByteBuffer& buffer) {
  if (buffer.failed()) throw std::bad_alloc();
  buffer.clear();
  buffer.release_spare(kKeptBufferBytes);
}

// These two records must follow the changes so far.
bool holds_unload_or_mark(Bytes records) {
  struct : RecordSink {
    void on_unload(const Unload& /*unload*/) override { found = true; }
    void on_mark(const Mark& /*mark*/) override { found = true; }
    bool found = false;
  } search;
  deliver_records(records, search);
  return search.found;
}

}  // namespace

LogWriter::LogWriter(const Settings& settings, const Process& process, const RunClock& clock,
                     Health& health, Semaphore& wakes, LogQueue& log_queue, ContextTable& contexts,
                     Accounting& accounting)
    : clock_(clock),
      health_(health),
      wakes_(wakes),
      log_queue_(log_queue),
      contexts_(contexts),
      accounting_(accounting),
      destination_(open_destination(expand_path(settings.path, process), settings)) {
  header_.pid = process.pid;
  header_.sampling = process.sampling.word;
  write_record(batch_, process);
  // Growth in RSS is measured from here, however short the run.
  write_record(batch_, Progress{.usage = {.rss_bytes = accounting_.rss_bytes()}});
  write_batch();
}

void LogWriter::start(std::function<void()> on_giving_up) {
  start_background_thread("heap-buddy log", [this, on_giving_up = std::move(on_giving_up)] {
    health_.guard([&] { serve(); });
    const bool has_given_up = !health_.is_recording();
    if (has_given_up) health_.guard([&] { give_up(); });
    health_.stop("the log has ended");
    destination_->close();
    has_finished_ = true;
    finished_.post();
    if (has_given_up) health_.guard(on_giving_up);
  });
}

bool LogWriter::request_ending(Ending ending) {
  std::optional<Ending> none;
  if (has_finished_ || !requested_ending_.compare_exchange_strong(none, ending)) return false;
  wakes_.post();
  return true;
}

void LogWriter::finish(Ending ending) {
  // A signal's handler is about to end the process, and an exit must not get ahead of it.
  if (signal_ != 0) std::this_thread::sleep_for(kDiskTimeout);
  if (!request_ending(ending)) return;
  const auto start = std::chrono::steady_clock::now();
  bool was_at_disk = false;
  while (!finished_.wait_for(kExitTimeout)) {
    // A write that has just returned also counts as a slow disk, so the writer gets time to finish.
    const bool is_disk_slow = std::exchange(was_at_disk, is_at_disk_) || was_at_disk;
    if (is_disk_slow && std::chrono::steady_clock::now() - start < kDiskTimeout) continue;
    return print_message(
        std::string(is_disk_slow ? "gave up waiting for the disk"
                                 : "the process exited while a collection held its threads") +
        "; " + path() + " lacks the end of the run");
  }
}

void LogWriter::finish_for_signal(int signal) {
  signal_ = signal;
  // An exit may have asked first, and then it takes the post of finished_.
  request_ending(Ending::kExit);
  const auto deadline = std::chrono::steady_clock::now() + kExitTimeout;
  while (!has_finished_ && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(100us);
  }
}

void LogWriter::mark(std::string_view name) {
  log_queue_.post(Mark{clock_.now_us(), std::string(name.substr(0, kMaxMarkNameBytes))});
  const uint64_t number = ++posted_marks_;
  wakes_.post();
  const auto deadline = std::chrono::steady_clock::now() + kExitTimeout;
  while (counted_marks_ < number && !has_finished_ && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(100us);
  }
}

void LogWriter::serve() {
  uint64_t next_tick_ns = monotonic_ns() + kTickNs;
  for (uint64_t ticks = 0;;) {
    wakes_.wait_until(next_tick_ns);
    if (!health_.is_recording()) {
      // What was queued before the fault still holds.
      write_round(Depth::kQueuedRecords, std::nullopt);
      return;
    }
    if (const std::optional<Ending> ending = requested_ending_) {
      write_round(Depth::kContexts, ending);
      return;
    }
    Depth depth = accounting_.is_backlogged() ? Depth::kTotals : Depth::kQueuedRecords;
    if (monotonic_ns() >= next_tick_ns) {
      next_tick_ns = monotonic_ns() + kTickNs;
      depth = ticks++ % 2 == 0 ? Depth::kContexts : Depth::kTotals;
      accounting_.trim_queues();
      flush_messages();
    }
    if (!write_round(depth, std::nullopt)) return;
  }
}

// Records in the log queue refer to collections, and the accounting's records refer to definitions.
// Each source is therefore drained before the one it refers to, and written after it. Returns false
// if the log had to end instead.
bool LogWriter::write_round(Depth depth, std::optional<Ending> ending) {
  const uint64_t marks = posted_marks_;
  log_queue_.swap_records(from_queue_);
  if (from_queue_.failed()) throw std::bad_alloc();
  const bool needs_changes = holds_unload_or_mark(from_queue_.view());
  if (const std::unique_lock locked = lock_accounting()) {
    read_accounting(needs_changes ? Depth::kContexts : depth, needs_changes || ending);
  } else {
    write_record(batch_, Notice{clock_.now_us(),
                                "the process ended during a collection, so the counts of its last "
                                "moments are missing"});
    write_end(Ending::kExit);
    return false;
  }
  counted_marks_ = marks;
  contexts_.move_definitions_to(batch_, header_);
  for (ByteBuffer* records : {&from_accounting_, &from_queue_}) {
    batch_.append(records->view());
    empty(*records);
  }
  ending&& health_.is_recording() ? write_end(*ending) : write_batch();
  return true;
}

// Returns an unlocked lock if the process is ending during a pause. That pause may never end, as
// its own thread may be the one that exits.
std::unique_lock<std::timed_mutex> LogWriter::lock_accounting() {
  while (true) {
    const bool is_ending = requested_ending_.load().has_value();
    std::unique_lock locked(accounting_.lock, kPauseTimeout);
    if (locked || is_ending) return locked;
  }
}

void LogWriter::read_accounting(Depth depth, bool is_due) {
  // is_recording() is read under the lock, because a pause that stops the recording leaves the
  // tables inconsistent.
  if (health_.is_recording() && depth != Depth::kQueuedRecords) accounting_.take_allocations();
  Progress progress = accounting_.progress(clock_.now_us());
  if (depth == Depth::kContexts) progress.usage.rss_bytes = accounting_.rss_bytes();
  accounting_.published.allocated_bytes = progress.usage.allocated_bytes;
  accounting_.published.live_objects = progress.usage.live_objects;
  accounting_.published.live_bytes = progress.usage.live_bytes;
  accounting_.check(health_);
  const bool has_changed =
      health_.is_recording() && depth == Depth::kContexts && (is_due || is_worth_writing(progress));
  if (has_changed) accounting_.accountants.write_changes();
  if (accounting_.accountants.failed()) return health_.stop_for_memory();
  accounting_.accountants.swap_records(from_accounting_);
  if (!health_.is_recording()) return;

  if (has_changed) {
    progress.peak_rss_bytes = accounting_.resident().peak_bytes();
    write_record(from_accounting_, progress);
    written_progress_ = progress;
  }
  if (has_changed || !from_accounting_.empty() ||
      progress.usage.allocated_objects != header_.allocated_objects) {
    header_.time_us = progress.time_us;
  }
  header_.gcs = accounting_.accountants.epoch();
  header_.resizes = accounting_.resizes;
  header_.allocated_objects = progress.usage.allocated_objects;
  header_.allocated_bytes = progress.usage.allocated_bytes;
  header_.live_objects = progress.usage.live_objects;
  header_.live_bytes = progress.usage.live_bytes;
}

bool LogWriter::is_worth_writing(const Progress& progress) const {
  const Usage& now = progress.usage;
  const Usage& then = written_progress_.usage;
  const uint64_t rss_change =
      std::max(now.rss_bytes, then.rss_bytes) - std::min(now.rss_bytes, then.rss_bytes);
  return now.allocated_objects != then.allocated_objects || now.live_objects != then.live_objects ||
         rss_change >= kNoticeableRssBytes ||
         progress.time_us - written_progress_.time_us >= kHeartbeatUs;
}

void LogWriter::write_end(Ending ending) {
  End end{header_.time_us, ending};
  if (ending == Ending::kExit && signal_ != 0) end.signal = signal_.load();
  write_record(batch_, end);
  header_.clean_exit = ending == Ending::kShutdown;
  write_batch();
}

void LogWriter::write_batch() {
  if (batch_.failed()) throw std::bad_alloc();
  is_at_disk_ = true;
  destination_->write(batch_.view(), header_);
  is_at_disk_ = false;
  empty(batch_);
}

void LogWriter::give_up() {
  const std::string cause = health_.stop_cause();
  print_message(cause + "; recording stops, and the program goes on");
  ByteBuffer last_records;
  write_record(last_records, Notice{clock_.now_us(), cause});
  write_record(last_records, End{clock_.now_us(), Ending::kStopped});
  destination_->write_after_failure(last_records.view());
  for (ByteBuffer* buffer : {&batch_, &from_accounting_, &from_queue_}) *buffer = {};
}

}  // namespace heapbuddy
