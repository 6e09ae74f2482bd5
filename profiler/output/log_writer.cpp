#include "profiler/output/log_writer.h"

#include <unistd.h>

#include <cerrno>

#include "profiler/runtime/process_description.h"
#include "profiler/support/background_thread.h"

namespace heapbuddy {
namespace {

// The header's totals are refreshed on every tick, and counts by context on every second one.
constexpr uint64_t kTickNs = 200'000'000;

// An idle program still shows that it was alive, and how large, for 60 bytes a minute.
constexpr uint64_t kHeartbeatUs = 60'000'000;
constexpr uint64_t kNoticeableRssBytes = uint64_t{256} << 10;

constexpr time_t kMostSecondsAtExit = 10;
constexpr size_t kKeptBufferBytes = size_t{1} << 20;

void empty(ByteBuffer& buffer) {
  if (buffer.failed()) throw std::bad_alloc();
  buffer.clear();
  buffer.release_spare(kKeptBufferBytes);
}

}  // namespace

LogWriter::LogWriter(const Settings& settings, const RunClock& clock, Health& health,
                     Outbox& outbox, Catalog& catalog, Books& books)
    : clock_(clock),
      health_(health),
      outbox_(outbox),
      catalog_(catalog),
      books_(books),
      process_(describe_process(settings, clock)) {
  sem_init(&finished_, 0, 0);
  const auto expanded = [&](const std::string& pattern) {
    return expand_path(pattern, process_.pid, process_.start_unix_us / 1'000'000);
  };
  // First, so that a bad gclog leaves the previous log where it is.
  if (!settings.gclog.empty()) {
    gc_log_.emplace(expanded(settings.gclog));
    if (is_same_file(expanded(settings.gclog), expanded(settings.path))) {
      throw Error("gclog: " + settings.gclog + " is the log itself");
    }
  }
  destination_ = open_destination(expanded(settings.path), settings.format);
  header_.pid = process_.pid;
  header_.sample_bytes = process_.sample_bytes;
  write_record(batch_, process_);
  // Growth in RSS is measured from here, however short the run.
  write_record(batch_, Progress{.usage = {.rss_bytes = books_.rss_bytes()}});
  write_batch();
}

void LogWriter::start() {
  start_background_thread("heap-buddy log", [this] {
    try {
      serve();
    } catch (const std::exception& error) {
      const bool is_error = dynamic_cast<const Error*>(&error) != nullptr;
      health_.guard([&] { give_up(is_error ? error.what() : "out of memory"); });
    }
    health_.stop("the log has ended");
    destination_->close();
    has_finished_ = true;
    sem_post(&finished_);
  });
}

void LogWriter::finish(Ending ending) {
  if (has_finished_ || requested_ending_.exchange(ending)) return;
  outbox_.wake();
  timespec deadline{};
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  deadline.tv_sec += kMostSecondsAtExit;
  if (TEMP_FAILURE_RETRY(sem_clockwait(&finished_, CLOCK_MONOTONIC, &deadline)) != 0) {
    say("gave up waiting for the disk; " + path() + " lacks the end of the run");
  }
}

void LogWriter::serve() {
  uint64_t next_tick_ns = monotonic_ns() + kTickNs;
  for (uint64_t ticks = 0;;) {
    outbox_.await_wake(next_tick_ns);
    if (const char* cause = health_.stop_cause()) {
      // What was queued before the fault still holds.
      write_round(Depth::kQueuedRecords, std::nullopt);
      throw Error(cause);
    }
    if (const std::optional<Ending> ending = requested_ending_) {
      return write_round(Depth::kContexts, ending);
    }
    Depth depth = Depth::kQueuedRecords;
    if (monotonic_ns() >= next_tick_ns) {
      next_tick_ns = monotonic_ns() + kTickNs;
      depth = ticks++ % 2 == 0 ? Depth::kContexts : Depth::kTotals;
    }
    write_round(depth, std::nullopt);
    if (gc_log_ && depth != Depth::kQueuedRecords) gc_log_->on_tick();
  }
}

// The outbox refers to collections, and the books to definitions. So they are taken in this order,
// each before what it refers to, and written in the reverse.
void LogWriter::write_round(Depth depth, std::optional<Ending> ending) {
  outbox_.swap_records(from_outbox_);
  read_books(depth, ending.has_value());
  catalog_.move_definitions_to(batch_, header_);
  for (ByteBuffer* records : {&from_books_, &from_outbox_}) {
    batch_.append(records->view());
    empty(*records);
  }
  if (ending) {
    if (const char* cause = health_.stop_cause()) throw Error(cause);
    write_record(batch_, End{header_.time_us, *ending});
    header_.clean_exit = ending == Ending::kShutdown;
  }
  write_batch();
}

void LogWriter::read_books(Depth depth, bool is_last) {
  const uint64_t rss_bytes = depth == Depth::kContexts ? books_.rss_bytes() : 0;
  const std::lock_guard locked(books_.lock);
  // Asked under the lock: a pause that stops the recording leaves the tables unfit to read.
  if (health_.is_recording() && depth != Depth::kQueuedRecords) books_.take_allocations();
  Progress progress = books_.progress(clock_.now_us());
  progress.usage.rss_bytes = rss_bytes;
  const bool is_news = health_.is_recording() && depth == Depth::kContexts &&
                       (is_last || is_worth_writing(progress));
  if (is_news) books_.ledger.write_changes();
  if (books_.failed()) return health_.stop_for_memory();
  books_.ledger.swap_records(from_books_);
  if (!health_.is_recording()) return;

  if (is_news) {
    write_record(from_books_, progress);
    written_progress_ = progress;
  }
  if (is_news || !from_books_.empty() ||
      progress.usage.allocated_objects != header_.allocated_objects) {
    header_.time_us = progress.time_us;
  }
  header_.gcs = books_.ledger.epoch();
  header_.resizes = books_.resizes;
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

void LogWriter::write_batch() {
  if (batch_.failed()) throw std::bad_alloc();
  destination_->write(batch_.view(), header_);
  if (gc_log_) deliver_records(batch_.view(), *gc_log_);
  empty(batch_);
}

void LogWriter::give_up(const std::string& cause) {
  health_.stop("the log cannot be written");
  say(cause + "; recording stops, and the program goes on");
  ByteBuffer last_records;
  write_record(last_records, Notice{clock_.now_us(), cause});
  write_record(last_records, End{clock_.now_us(), Ending::kStopped});
  destination_->salvage(last_records.view());
  if (gc_log_) gc_log_->on_end({});
}

}  // namespace heapbuddy
