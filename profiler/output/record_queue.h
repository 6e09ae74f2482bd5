#pragma once

#include <mutex>

#include "libheapbuddy/format/record_writer.h"
#include "profiler/support/semaphore.h"

namespace heapbuddy {

// Records on their way to a thread that writes. While that thread is stalled and the queue full,
// they are dropped. Not for a pause.
class RecordQueue {
 public:
  explicit RecordQueue(Semaphore& consumer) : consumer_(consumer) {}

  template <class Record>
  void post(const Record& record) {
    const std::lock_guard locked(lock_);
    if (records_.size() < kMaxBytes) write_record(records_, record);
    consumer_.post();
  }

  // Takes all of the records or, while the queue is full, none.
  bool try_post(Bytes records) {
    const std::lock_guard locked(lock_);
    if (records_.size() >= kMaxBytes / 2) return false;
    records_.append(records);
    consumer_.post();
    return true;
  }

  // Hands over all that is queued, in exchange for an empty buffer.
  void swap_records(ByteBuffer& empty) {
    const std::lock_guard locked(lock_);
    records_.swap(empty);
  }

 private:
  static constexpr size_t kMaxBytes = size_t{1} << 20;

  Semaphore& consumer_;
  std::mutex lock_;
  ByteBuffer records_;
};

}  // namespace heapbuddy
