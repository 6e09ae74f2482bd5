#pragma once

#include <semaphore.h>

#include <atomic>
#include <memory>
#include <optional>

#include "profiler/accounting/books.h"
#include "profiler/output/gc_log.h"
#include "profiler/output/log_destination.h"
#include "profiler/output/outbox.h"
#include "profiler/support/health.h"

namespace heapbuddy {

// The thread that writes the log: after every collection, and on a tick while anything changes.
// It holds no lock while it waits for the disk, so a slow one never stalls the program.
class LogWriter {
 public:
  // Creates the files and writes the Process record. Throws an Error.
  LogWriter(const Settings& settings, const RunClock& clock, Health& health, Outbox& outbox,
            Catalog& catalog, Books& books);

  void start();

  // Writes what is left and ends the log. Waits for that, but not for ever.
  void finish(Ending ending);

  // The writer thread did not survive the fork, and the file's lock must not outlive its process.
  void on_fork_in_child() { destination_->close(); }

  const std::string& path() const { return destination_->path(); }
  const Process& process() const { return process_; }

 private:
  enum class Depth { kQueuedRecords, kTotals, kContexts };

  void serve();
  void write_round(Depth depth, std::optional<Ending> ending);
  void read_books(Depth depth, bool is_last);
  bool is_worth_writing(const Progress& progress) const;
  void write_batch();
  void give_up(const std::string& cause);

  const RunClock& clock_;
  Health& health_;
  Outbox& outbox_;
  Catalog& catalog_;
  Books& books_;
  std::unique_ptr<LogDestination> destination_;
  std::optional<GcLog> gc_log_;
  Process process_;
  Header header_;
  Progress written_progress_;
  ByteBuffer batch_;
  ByteBuffer from_books_;
  ByteBuffer from_outbox_;

  std::atomic<std::optional<Ending>> requested_ending_;
  std::atomic<bool> has_finished_{false};
  sem_t finished_{};
};

}  // namespace heapbuddy
