#include "profiler/output/gc_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/format/header.h"
#include "profiler/output/log_file.h"
#include "profiler/output/paths.h"
#include "profiler/support/background_thread.h"
#include "profiler/support/messages.h"

namespace heapbuddy {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kTickNs = 200'000'000;
constexpr auto kWaitForRoom = 5ms;
constexpr auto kLineTimeout = 300ms;
constexpr std::chrono::nanoseconds kExitTimeout = 2s;

bool holds_a_recording(const std::string& path) {
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::array<uint8_t, kIdentityBytes> start{};
  return pread(file.descriptor(), start.data(), start.size(), 0) > 0 && identify(start);
}

}  // namespace

GcLog::GcLog(const Settings& settings, const Process& process) : process_(process) {
  if (settings.gclog.empty()) return;
  const std::string destination = expand_path(settings.gclog, process);
  try {
    open_destination(destination);
  } catch (const SystemError& error) {
    if (!error.is_shortage()) throw;
    print_message(std::string(error.what()) + "; going on without it");
    return;
  }
  if (is_same_file(destination, expand_path(settings.path, process))) {
    throw Error("gclog: " + settings.gclog + " is the log itself");
  }
}

void GcLog::open_destination(const std::string& destination) {
  using Style = GcLogText::Style;
  if (destination == "stderr" || destination == "stdout") {
    descriptor_ = destination == "stderr" ? STDERR_FILENO : STDOUT_FILENO;
    text_.emplace(Style::kShort, process_);
    return;
  }
  if (holds_a_recording(destination)) {
    throw Error("gclog: " + destination + " is a heap-buddy recording");
  }
  File file(
      open(destination.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0600));
  if (!file) throw SystemError("gclog: cannot write " + destination, errno);
  file_ = HeldFile(away_from_standard_streams(std::move(file)), destination);
  descriptor_ = file_.descriptor();
  text_.emplace(destination.ends_with(".jsonl") ? Style::kJsonLines : Style::kTable, process_);
}

void GcLog::start() {
  if (!text_) return;
  start_background_thread("heap-buddy gc", [this] {
    try {
      serve();
    } catch (const std::exception& error) {
      print_message(std::string("gclog stops here: ") + error.what());
    }
    has_ended_ = true;
    progress_.post();
  });
}

void GcLog::finish() {
  if (!text_ || is_ending_.exchange(true)) return;
  wakes_.post();
  const uint64_t deadline_ns = monotonic_ns() + kExitTimeout.count();
  while (!has_ended_ && monotonic_ns() < deadline_ns && progress_.wait_for(kLineTimeout)) {
  }
}

void GcLog::serve() {
  ByteBuffer records;
  uint64_t next_tick_ns = monotonic_ns() + kTickNs;
  for (bool is_last = false; !is_last;) {
    wakes_.wait_until(next_tick_ns);
    is_last = is_ending_;
    records.clear();
    queue_.swap_records(records);
    if (records.failed()) throw std::bad_alloc();
    deliver_records(records.view(), *this);
    const bool is_tick = monotonic_ns() >= next_tick_ns;
    write_rows([&](const WaitingRow& one) {
      return is_last || !one.row.reason.empty() || (is_tick && one.has_waited);
    });
    if (!is_tick) continue;
    next_tick_ns = monotonic_ns() + kTickNs;
    for (WaitingRow& one : waiting_) one.has_waited = true;
  }
  write(text_->ending());
}

void GcLog::on_collection(const Collection& collection) {
  if (collection.number != next_number_ && !std::exchange(has_warned_of_gap_, true)) {
    print_message("gclog skips collections while its reader is behind; the log has them all");
  }
  next_number_ = collection.number + 1;
  waiting_.push_back({{collection, {}}});
}

// A Reason belongs to one of the latest few collections, so the search goes backward.
void GcLog::on_reason(const Reason& reason) {
  for (auto one = waiting_.rbegin(); one != waiting_.rend() && one->row.number >= reason.collection;
       ++one) {
    if (one->row.number == reason.collection) one->row.reason = reason.text;
  }
}

template <class IsReady>
void GcLog::write_rows(IsReady is_ready) {
  for (; !waiting_.empty() && is_ready(waiting_.front()); waiting_.pop_front()) {
    write(text_->line_of(waiting_.front().row));
  }
}

void GcLog::write(const std::string& text) {
  for (Bytes rest = bytes_of(text); !rest.empty();) {
    const Bytes part = rest.first(std::min<size_t>(rest.size(), PIPE_BUF));
    if (const char* fault = descriptor_ > STDERR_FILENO ? file_.fault() : nullptr) {
      throw Error(fault);
    }
    if (!can_write_now(descriptor_, part.size())) {
      std::this_thread::sleep_for(kWaitForRoom);
      continue;
    }
    const int error =
        leaves_room_on_disk(descriptor_, part.size()) ? write_all(descriptor_, part) : ENOSPC;
    if (error != 0) throw Error(std::strerror(error));
    rest = rest.subspan(part.size());
    progress_.post();
  }
}

}  // namespace heapbuddy
