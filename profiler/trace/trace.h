#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "libheapbuddy/base/mapped_vector.h"
#include "profiler/support/clock.h"
#include "profiler/support/semaphore.h"
#include "profiler/trace/trace_child.h"

namespace heapbuddy {

// One run of a function on a heap that stands still: in a child, so that the pause can end, or else
// in place. One thread calls begin() in the pause and finish() after it.
class Trace {
 public:
  // An object takes up to this long to trace.
  static constexpr uint64_t kNsPerObject = 250;
  // So few objects take less time than making a child.
  static constexpr uint64_t kFewObjects = 25'000;

  // Estimates, with garbage.
  struct HeapSize {
    uint64_t objects = 0;
    uint64_t bytes = 0;
  };

  struct Plan {
    // Of a heap up to these sizes, the first is always traced in place, and the second if no child
    // can be had. UINT64_MAX disregards a shortage of memory too.
    uint64_t in_place_objects = kFewObjects;
    uint64_t fallback_objects = 0;
    uint64_t max_result_bytes = 0;
    int descriptor = -1;  // that the work writes to
    // A few large arrays may take long too, so a heap of more bytes gets a child if it can.
    uint64_t in_place_bytes = 8 << 20;
  };

  explicit Trace(const Plan& plan) : plan_(plan) {}

  // Whether the process has the memory to trace so many objects itself. Safe in a pause.
  static bool has_room_for(uint64_t objects);

  // Safe in a pause, and `work(result)` must be too. It returns false if
  // memory ran out.
  template <class Work>
  void begin(HeapSize size, const Work& work) {
    const uint64_t objects = size.objects;
    const uint64_t start_ns = processor_ns(CLOCK_THREAD_CPUTIME_ID);
    has_begun_ = true;
    if (objects > plan_.in_place_objects || size.bytes > plan_.in_place_bytes) {
      is_off_pause_ = true;
      fault_ = child_.emplace().start(needs_of(objects), work);
      is_off_pause_ = fault_ == TraceFault::kNone;
    }
    if (!is_off_pause_ && fits_in_place(objects)) {
      fault_ = work(result_) && !result_.failed() ? TraceFault::kNone : TraceFault::kShortOfMemory;
    }
    pause_ns_ = processor_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    begun_.post();
  }

  // The child, if any, is gone when it returns.
  TraceFault finish(const std::atomic<bool>& is_cancelled);

  // In place of finish(), for a thread that Mono knows. A later pause would suspend that thread, so
  // another watches the child. Call the first before the pause and the second after it; both block.
  void start_watcher();
  TraceFault await_watcher();

  bool has_begun() const { return has_begun_; }
  // Also for the work itself.
  bool is_off_pause() const { return is_off_pause_; }
  // Without any wait for a processor, which a busy machine imposes on the program too.
  uint64_t pause_ns() const { return pause_ns_; }
  Bytes result() const { return result_.view(); }

 private:
  TraceChild::Needs needs_of(uint64_t objects) const;
  bool fits_in_place(uint64_t objects);

  Plan plan_;
  std::optional<TraceChild> child_;
  ByteBuffer result_;
  TraceFault fault_ = TraceFault::kNone;
  bool has_begun_ = false;
  bool is_off_pause_ = false;
  uint64_t pause_ns_ = 0;
  bool has_watcher_ = false;
  Semaphore begun_;
  Semaphore watched_;
};

}  // namespace heapbuddy
