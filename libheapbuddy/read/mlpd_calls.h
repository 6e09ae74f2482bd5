#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "libheapbuddy/format/limits.h"
#include "libheapbuddy/read/mlpd_symbols.h"

namespace heapbuddy::mlpd {

// With the option `calls` an allocation has no backtrace, and its stack is the methods that its
// thread has entered and not left.
class CallStack {
 public:
  void enter(uint64_t method) {
    if (methods_.size() + 1 < kMaxStackDepth) {
      methods_.push_back(method);
    } else {
      ++unlisted_;
    }
  }

  void leave(uint64_t method) {
    if (unlisted_ > 0) {
      --unlisted_;
      return;
    }
    const auto entered = std::find(methods_.rbegin(), methods_.rend(), method);
    if (entered == methods_.rend()) return;
    methods_.erase(entered.base() - 1, methods_.end());
    stacks_.resize(std::min(stacks_.size(), methods_.size()));
  }

  size_t depth() const { return methods_.size(); }

  StackId stack(SymbolTable& symbols) {
    while (stacks_.size() < methods_.size()) {
      stacks_.push_back(symbols.stack_of_call(innermost(), methods_[stacks_.size()]));
    }
    return innermost();
  }

 private:
  StackId innermost() const { return stacks_.empty() ? kEmptyStack : stacks_.back(); }

  std::vector<uint64_t> methods_;
  std::vector<StackId> stacks_;  // of as many as an allocation has needed
  size_t unlisted_ = 0;
};

}  // namespace heapbuddy::mlpd
