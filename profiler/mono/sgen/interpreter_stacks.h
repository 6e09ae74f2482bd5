#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "libheapbuddy/base/mapped_vector.h"
#include "profiler/mono/heap/root_registry.h"

namespace heapbuddy {

// Mono 6.12's interpreter keeps its variables in blocks from malloc, which SGen scans but does not
// report. This finds them by their shape, through Mono's private records of each thread. It finds
// none in Mono 6.8, whose variables are on the stack.
class InterpreterStacks {
 public:
  // The offsets that lead from a thread's record to the JIT's, and from that to the interpreter's.
  using Route = std::pair<uint64_t, uint64_t>;

  struct Span {
    uint64_t start;
    uint64_t end;
    uint64_t stack_slot;  // a place on the stack of the same thread
  };

  // In a pause, but not in a child.
  void find(const RootRegistry::Locked& ranges);
  bool failed() const { return spans_.failed(); }
  // A thread's outer frames come first.
  std::span<const Span> spans() const { return spans_.view(); }

 private:
  bool has_searched_ = false;
  std::optional<Route> route_;
  MappedVector<Span> spans_;
};

}  // namespace heapbuddy
