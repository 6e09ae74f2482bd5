#pragma once

#include <optional>
#include <string>

#include "libheapbuddy/format/records.h"
#include "profiler/output/record_queue.h"
#include "profiler/support/clock.h"
#include "profiler/support/messages.h"

namespace heapbuddy {

// How other threads add to the log. A record reaches it after every collection that has ended by
// the time it is posted, and an Unload also after the changes so far.
class LogQueue : public RecordQueue {
 public:
  LogQueue(const RunClock& clock, Semaphore& writer) : RecordQueue(writer), clock_(clock) {}

  // Prints a warning, and logs it for every report to repeat.
  void warn(const std::string& text) {
    print_message(text);
    post(Notice{clock_.now_us(), text});
  }

  void post_unload(std::optional<uint64_t> collection) {
    post(Unload{clock_.now_us(), collection});
  }

 private:
  const RunClock& clock_;
};

}  // namespace heapbuddy
