#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "libheapbuddy/base/mapped_vector.h"

namespace heapbuddy {

enum class TraceFault : uint8_t {
  kNone,
  kShortOfMemory,
  kNoChild,
  kKilled,
  kHung,
  kCrashed,  // by a fault of its own, which the same work would repeat in the program
  kCancelled,
};

// A clause for a notice.
const char* describe(TraceFault fault);

// A copy-on-write copy of the process that runs one function and hands back its bytes. It raises no
// SIGCHLD, runs no atfork handler, and waitpid() finds it only with __WALL. It keeps none of the
// program's descriptors, and dies with the thread that started it, so that thread must also wait.
class TraceChild {
 public:
  struct Needs {
    uint64_t tracing_bytes = 0;
    uint64_t max_result_bytes = 0;
    uint64_t max_duration_us = 0;
    int descriptor = -1;  // the one that stays open
  };

  TraceChild() = default;
  TraceChild(const TraceChild&) = delete;
  TraceChild& operator=(const TraceChild&) = delete;
  ~TraceChild();

  // Safe in a pause, and `work(result)` must be too. It returns false if memory ran out.
  template <class Work>
  TraceFault start(const Needs& needs, const Work& work) {
    const TraceFault fault = make_copy(needs);
    if (fault != TraceFault::kNone || pid_ != 0) return fault;
    ByteBuffer result;
    const bool is_whole = work(result);
    hand_back(result, is_whole);
  }

  // Kills the child if memory runs short meanwhile, if it takes too long, or once `is_cancelled`.
  TraceFault wait(const std::atomic<bool>& is_cancelled, ByteBuffer& result);

  static bool is_in_child();
  // In a child on a kernel before 5.9. What it opened there would outlive it if it were killed.
  static bool shares_descriptors();
  // In the child: by how much its resident memory has grown at the most. Elsewhere 0.
  static uint64_t own_growth_bytes();

 private:
  struct Shared;

  TraceFault make_copy(const Needs& needs);
  void detach_from_program(pid_t parent) const;
  [[noreturn]] void hand_back(const ByteBuffer& result, bool is_whole);
  TraceFault watch(const std::atomic<bool>& is_cancelled);
  uint64_t reserve_for(uint64_t milliseconds) const;

  Needs needs_;
  Shared* shared_ = nullptr;
  pid_t pid_ = -1;  // 0 in the child, and -1 once it has been reaped
  uint64_t deadline_ns_ = 0;
  uint64_t private_bytes_ = 0;
  uint64_t copied_bytes_per_ms_ = 0;
};

}  // namespace heapbuddy
