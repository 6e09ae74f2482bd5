#pragma once

#include <string>
#include <vector>

#include "libheapbuddy/model/own_code.h"
#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

// Which frames count as part of the allocator: --alloc-fn and --mine.
struct Charging {
  // The outermost frame that matches one of these, and all that it called, are charged to its
  // caller. A pattern with * or ? must match the whole name; any other, a part of it.
  std::vector<std::string> patterns;
  // The framework's frames are charged to the innermost frame of the program's own.
  bool mine = false;
  OwnCode own_code = {};
};

// For each stack, the outer part of it that its allocations are charged to.
std::vector<StackId> charged_stacks(const Symbols& symbols, const Charging& charging);

// A type and a backtrace after charging: one context, or several that became the same.
struct Site {
  TypeId type = 0;
  StackId stack = kEmptyStack;
  Counters counters;
};

// Those that allocated anything, ordered by type and stack.
std::vector<Site> sites_of(const Profile& profile, const Charging& charging = {});

// Finds --match text in a type's name or in a backtrace's method names, arguments excluded. A
// lambda, an iterator or an async method also goes by the name of the method that declares it.
// Text that is a source file's whole name, with or without folders and a line, finds its frames.
class SiteMatcher {
 public:
  SiteMatcher(const Symbols& symbols, const std::string& text);

  bool matches_type(TypeId type) const { return types_[type]; }
  bool matches_stack(StackId stack) const { return stacks_[stack]; }
  // Not only as a possible call in a folded recursion.
  bool surely_matches_stack(StackId stack) const { return sure_stacks_[stack]; }
  bool matches(TypeId type, StackId stack) const { return types_[type] || stacks_[stack]; }
  bool matches_any() const;  // type or stack

 private:
  std::vector<bool> types_;
  std::vector<bool> stacks_;
  std::vector<bool> sure_stacks_;
};

// For each stack, its part from the innermost frame of the program's own, after any other charging.
// A stack without such a frame stays whole.
std::vector<StackId> own_stacks(const Symbols& symbols, Charging charging);

// The method of a stack's innermost frame; kNoMethod for one without frames.
constexpr MethodId kNoMethod = UINT32_MAX;
inline MethodId innermost_method(const Symbols& symbols, StackId stack) {
  return stack < kFirstStack ? kNoMethod : symbols.frame(symbols.stack(stack).frame).method;
}

}  // namespace heapbuddy
