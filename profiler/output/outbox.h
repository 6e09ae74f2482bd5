#pragma once

#include <optional>
#include <string>

#include "libheapbuddy/log/records.h"
#include "profiler/output/record_queue.h"
#include "profiler/support/clock.h"
#include "profiler/support/messages.h"

namespace heapbuddy {

// How other threads add to the log. A record reaches it after every collection that has ended by
// the time it is posted, and an Unload also after the changes so far.
class Outbox : public RecordQueue {
 public:
  Outbox(const RunClock& clock, Semaphore& writer) : RecordQueue(writer), clock_(clock) {}

  // Says it on standard error, and in the log for every report to repeat.
  void warn(const std::string& text) {
    say(text);
    post(Notice{clock_.now_us(), text});
  }

  void post_unload(std::optional<uint64_t> collection) {
    post(Unload{clock_.now_us(), collection});
  }

 private:
  const RunClock& clock_;
};

}  // namespace heapbuddy
