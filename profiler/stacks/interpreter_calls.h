#pragma once

#include <mono/metadata/object.h>

#include <vector>

#include "profiler/accounting/catalog.h"

namespace heapbuddy {

// One thread's calls under Mono's interpreter, kept from its enter and leave events. Neither
// unwinder can serve there: the interpreter's frames are not on the machine's stack, and it does
// not show them to Mono's walk while it allocates. The events name methods, but no lines.
class InterpreterCalls {
 public:
  PathId path() const { return calls_.empty() ? kEmptyStack : calls_.back().path; }

  void enter(MonoMethod* method, PathId path) { calls_.push_back({method, path}); }

  // Mono 6.8 also reports a method as left when one of its exception filters has run, far up the
  // stack. So only the innermost call can be left.
  void leave(MonoMethod* method) {
    if (!calls_.empty() && calls_.back().method == method) calls_.pop_back();
  }

  void clear() { calls_.clear(); }

 private:
  struct Call {
    MonoMethod* method;
    PathId path;
  };

  std::vector<Call> calls_;
};

}  // namespace heapbuddy
