#pragma once

#include <string>
#include <vector>

#include "libheapbuddy/analysis/run/sites.h"

namespace heapbuddy {

// Whether a site's allocations are what --match names. A backtrace cannot always tell.
enum class Membership : uint8_t {
  kOutside,
  kTruncated,   // its outer frames are missing, for depth=
  kOverflowed,  // or for max-contexts=
  kFolded,      // its inner frames may be, in a log without Process::revision
  kHandedOff,   // it ran as a task or on a thread, and the match starts such work
  kPossible,    // the match is a possible call in a folded recursion
  kInside,
};

class MatchScope {
 public:
  // An empty text takes in everything.
  MatchScope(const Profile& profile, const std::string& text);

  Membership of(TypeId type, StackId stack) const {
    return matcher_.matches_type(type) ? Membership::kInside : of_stack(stack);
  }

  Membership of_stack(StackId stack) const {
    if (matcher_.surely_matches_stack(stack)) return Membership::kInside;
    return matcher_.matches_stack(stack) ? Membership::kPossible : unmatched_[stack];
  }

  bool is_empty() const { return is_empty_; }

  // For a membership that is in doubt: why, and what to do about it.
  std::string explain(Membership membership) const;

 private:
  void mark_cut_stacks(const Symbols& symbols);
  void mark_folded_stacks(const Symbols& symbols);
  void mark_handed_off_stacks(const Symbols& symbols, const std::vector<Site>& sites);

  std::string text_;
  SiteMatcher matcher_;
  std::vector<Membership> unmatched_;  // by stack
  bool is_empty_ = true;
};

}  // namespace heapbuddy
