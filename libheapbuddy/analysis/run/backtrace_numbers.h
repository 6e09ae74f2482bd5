#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "libheapbuddy/model/symbols.h"

namespace heapbuddy {

// Gives backtraces that are the same one number, whichever log they are in. Between runs it looks
// past what a new build or another order of events changes: lines, the compiler's ordinals, and how
// a recursion was folded.
class BacktraceNumbers {
 public:
  explicit BacktraceNumbers(bool is_one_run) : is_one_run_(is_one_run) {}

  // By stack.
  std::vector<uint32_t> of(const Symbols& symbols);

 private:
  std::vector<uint32_t> method_numbers(const Symbols& symbols);
  void merge_recursions(const Symbols& symbols, const std::vector<uint32_t>& methods,
                        std::vector<uint32_t>& numbers);
  uint32_t next_number() const { return kFirstStack + paths_.size() + recursions_.size(); }

  bool is_one_run_;
  std::map<std::string, uint32_t> methods_;
  std::map<std::array<uint32_t, 3>, uint32_t> paths_;     // by caller, method and line
  std::map<std::vector<uint32_t>, uint32_t> recursions_;  // by methods, then innermost one and root
};

}  // namespace heapbuddy
