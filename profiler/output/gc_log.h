#pragma once

#include <atomic>
#include <deque>
#include <optional>
#include <string>

#include "libheapbuddy/format/record_sink.h"
#include "libheapbuddy/format/settings.h"
#include "profiler/output/gc_log_text.h"
#include "profiler/output/record_queue.h"
#include "profiler/support/held_file.h"

namespace heapbuddy {

// gclog=: a row for each collection. It has a thread of its own, so that neither it nor the log
// waits for the other's reader. Without that key it does nothing.
class GcLog final : private RecordSink {
 public:
  // Opens the destination. Throws an Error.
  GcLog(const Settings& settings, const Process& process);

  void start();

  // A Collection, or its Reason.
  template <class Record>
  void post(const Record& record) {
    if (text_) queue_.post(record);
  }

  // Writes what is left, and waits for that only while the reader keeps up. Safe in a signal
  // handler.
  void finish();

  void on_fork_in_child() { file_.close(); }

 private:
  struct WaitingRow {
    GcLogText::Row row;
    bool has_waited = false;
  };

  void open_destination(const std::string& destination);
  void serve();
  void on_collection(const Collection& collection) override;
  void on_reason(const Reason& reason) override;
  template <class IsReady>
  void write_rows(IsReady is_ready);
  void write(const std::string& text);

  const Process& process_;
  std::optional<GcLogText> text_;
  HeldFile file_;
  int descriptor_ = -1;
  Semaphore wakes_;
  RecordQueue queue_{wakes_};
  std::deque<WaitingRow> waiting_;  // for their reasons, which may never come
  uint64_t next_number_ = 0;
  bool has_warned_of_gap_ = false;

  std::atomic<bool> is_ending_{false};
  std::atomic<bool> has_ended_{false};
  Semaphore progress_;
};

}  // namespace heapbuddy
