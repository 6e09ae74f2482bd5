#pragma once

#include <mutex>
#include <string>

#include "libheapbuddy/format/settings.h"
#include "profiler/dumps/dump_retention.h"
#include "profiler/dumps/heap_source.h"
#include "profiler/output/log_queue.h"
#include "profiler/support/clock.h"
#include "profiler/support/health.h"
#include "profiler/support/held_file.h"
#include "profiler/symbols/context_table.h"

namespace heapbuddy {

// Writes heap dumps beside the log, one at a time, and records each in the log. Not for a pause.
class Dumper {
 public:
  struct Parts {
    const Settings& settings;
    const Process& process;
    const RunClock& clock;
    Health& health;
    ContextTable& contexts;
    LogQueue& log_queue;
    HeapSource& heap;
  };

  Dumper(const Parts& parts, const std::string& log_path);

  // Null if dumps can be taken.
  const char* why_no_dumps() const { return why_no_dumps_; }

  struct Outcome {
    std::string path;  // empty if the heap was too small
    uint64_t reachable_bytes = 0;
    uint64_t live_bytes = 0;  // by the log's counts, with garbage
  };

  // Dumps the heap if `min_bytes` can be reached. Throws an Error. `trigger` is a literal.
  Outcome take(const char* trigger, const WithRuntime& with_runtime, uint64_t min_bytes = 0);
  // The same, for a trigger that has nobody to answer. A failure is still reported as a warning.
  std::optional<Outcome> try_take(const char* trigger, const WithRuntime& with_runtime,
                                  uint64_t min_bytes = 0);

  // Takes the dump of dump=exit, and refuses all later ones. Any number of threads may call it;
  // each returns once no dump is in progress.
  void shut_down(const WithRuntime& with_runtime);

 private:
  Outcome write_dump(const char* trigger, const WithRuntime& with_runtime, uint64_t min_bytes);

  const Parts parts_;
  const std::string log_name_;  // as the user gave it
  const std::string log_path_;
  const char* const why_no_dumps_;

  std::once_flag shutting_down_;
  std::mutex one_at_a_time_;
  uint64_t next_number_ = 1;
  SpareDescriptor spare_;
  bool has_shut_down_ = false;
  std::string latest_failure_;
  DumpRetention retention_;
};

}  // namespace heapbuddy
