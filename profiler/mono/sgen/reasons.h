#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "profiler/accounting/pause_accounting.h"
#include "profiler/mono/runtime_log.h"

namespace heapbuddy {

// SGen tells why it collected only in its log, just after the pause. This asks for those lines from
// the start of a pause until they have come. It runs on the thread that holds the collector's lock.
class SgenReasons {
 public:
  SgenReasons(RuntimeLog& log, std::function<void(const Reason&)> receive);

  void on_pause_started();
  void on_concurrent_start() { ++lines_due_; }
  void on_pause_ended(std::span<const PauseAccounting::Finished> collections);

 private:
  void read_line(std::string_view line);

  RuntimeLog& log_;
  std::function<void(const Reason&)> receive_;
  std::span<const PauseAccounting::Finished> unexplained_;
  size_t lines_due_ = 0;
  std::string concurrent_reason_;
};

}  // namespace heapbuddy
