#pragma once

#include <optional>
#include <vector>

#include "profiler/symbols/context_table.h"

namespace heapbuddy {

// One thread's calls under Mono's interpreter, kept from its enter and leave events. Neither
// unwinder can serve there: the interpreter's frames are not on the machine's stack, and it does
// not show them to Mono's walk while it allocates. The events name methods, but no lines.
class InterpreterCalls {
 public:
  // A runtime wrapper has no frame.
  void enter(ContextTable& contexts, const void* method, std::optional<FrameId> frame) {
    calls_.push_back({method, frame, frame ? contexts.extend(path(), *frame) : path()});
  }

  // Mono 6.8 also reports a method as left when one of its exception filters has run, far up the
  // stack. So only the innermost call can be left.
  void leave(const void* method) {
    if (!calls_.empty() && calls_.back().method == method) calls_.pop_back();
  }

  void clear() { calls_.clear(); }

  // Wrappers included. Null if the interpreter is running nothing on this thread.
  const void* innermost_method() const { return calls_.empty() ? nullptr : calls_.back().method; }

  ContextId context_of(ContextTable& contexts, TypeId type) const {
    if (const std::optional<ContextId> context = contexts.context_of(path(), type)) return *context;
    std::vector<FrameId> frames;
    for (auto call = calls_.rbegin();
         call != calls_.rend() && frames.size() < ContextTable::kOverflowFrames; ++call) {
      if (call->frame) frames.push_back(*call->frame);
    }
    return contexts.overflow_context(frames, type);
  }

 private:
  struct Call {
    const void* method;
    std::optional<FrameId> frame;
    PathId path;
  };

  PathId path() const { return calls_.empty() ? kEmptyStack : calls_.back().path; }

  std::vector<Call> calls_;
};

}  // namespace heapbuddy
