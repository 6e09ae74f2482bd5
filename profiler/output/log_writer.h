#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "profiler/accounting/accounting.h"
#include "profiler/output/log_destination.h"
#include "profiler/output/log_queue.h"
#include "profiler/support/health.h"

namespace heapbuddy {

// The thread that writes the log: after every collection, and on a tick while anything changes.
// It holds no lock while it waits for the disk, so a slow one never stalls the program.
class LogWriter {
 public:
  // Creates the files and writes the Process record. Throws an Error.
  LogWriter(const Settings& settings, const Process& process, const RunClock& clock, Health& health,
            Semaphore& wakes, LogQueue& log_queue, ContextTable& contexts, Accounting& accounting);

  // `on_giving_up` runs on the writer thread if recording stops before the program does.
  void start(std::function<void()> on_giving_up);

  // Writes what is left and ends the log. Waits for that, but not for ever.
  void finish(Ending ending);

  // The same, with a shorter wait, for the handler of a signal that is about to end the process.
  void finish_for_signal(int signal);

  // Logs a mark, and waits a second at most until the counts have been read, so that what the
  // calling thread allocates next comes after it.
  void mark(std::string_view name);

  // The writer thread did not survive the fork, and the file's lock must not outlive its process.
  void on_fork_in_child() { destination_->close(); }

  const std::string& path() const { return destination_->path(); }

 private:
  enum class Depth { kQueuedRecords, kTotals, kContexts };

  bool request_ending(Ending ending);
  void serve();
  bool write_round(Depth depth, std::optional<Ending> ending);
  std::unique_lock<std::timed_mutex> lock_accounting();
  void read_accounting(Depth depth, bool is_due);
  bool is_worth_writing(const Progress& progress) const;
  void write_end(Ending ending);
  void write_batch();
  void give_up();

  const RunClock& clock_;
  Health& health_;
  Semaphore& wakes_;
  LogQueue& log_queue_;
  ContextTable& contexts_;
  Accounting& accounting_;
  std::unique_ptr<LogDestination> destination_;
  Header header_;
  Progress written_progress_;
  ByteBuffer batch_;
  ByteBuffer from_accounting_;
  ByteBuffer from_queue_;

  std::atomic<std::optional<Ending>> requested_ending_;
  std::atomic<uint64_t> posted_marks_{0};
  std::atomic<uint64_t> counted_marks_{0};
  std::atomic<int> signal_{0};
  std::atomic<bool> is_at_disk_{false};
  std::atomic<bool> has_finished_{false};
  Semaphore finished_;
};

}  // namespace heapbuddy
