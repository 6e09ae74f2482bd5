#pragma once

#include <optional>

#include "profiler/accounting/accounting.h"
#include "profiler/control/control_socket.h"
#include "profiler/control/control_thread.h"
#include "profiler/control/peak_watch.h"
#include "profiler/dumps/dumper.h"
#include "profiler/dumps/heap_source.h"
#include "profiler/output/log_writer.h"

namespace heapbuddy {

// The control thread's tasks: collect-every, auto-collect, dump-every, dump-above and requests on
// the socket.
class Triggers {
 public:
  Triggers(const Settings& settings, const Process& process, const RunClock& clock,
           const Accounting::Published& figures, Dumper& dumper, LogWriter& writer,
           ControlThread& control);

 private:
  void listen_for_requests(const Process& process);
  void check_growth();
  void collect_if_due();
  void check_peak();
  // Returns how much could be reached.
  uint64_t dump_if_above(const char* trigger, uint64_t min_bytes);
  // The old garbage that the latest trace found among the live bytes, until a major collection.
  uint64_t known_garbage() const;

  const RunClock& clock_;
  const Accounting::Published& figures_;
  Dumper& dumper_;
  LogWriter& writer_;
  ControlThread& control_;
  const WithRuntime on_control_thread_;
  std::optional<ControlSocket> socket_;
  uint64_t dump_above_bytes_;
  uint64_t check_above_bytes_;
  PeakWatch peak_;
  uint64_t garbage_bytes_ = 0;
  uint64_t garbage_major_time_us_ = 0;
};

}  // namespace heapbuddy
