#include "libheapbuddy/analysis/budgets/match_scope.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "libheapbuddy/base/text.h"
#include "libheapbuddy/census/framework_types.h"

namespace heapbuddy {
namespace {

using Prefixes = std::vector<std::string_view>;

// A way to have code run without its caller on the stack.
struct HandOff {
  Prefixes types;    // of which starting the work allocates one
  Prefixes methods;  // of which one is beneath the work while it runs
};

// The pool is listed again after the thread, because each kind of work may start the other.
std::array<HandOff, 3> hand_offs() {
  const HandOff pool = {
      {"System.Threading.Tasks.", "System.Threading.QueueUserWorkItemCallback", kTimerType,
       "System.Threading.RegisteredWaitHandle", "System.Runtime.Remoting.Messaging.AsyncResult",
       "System.Runtime.CompilerServices.AsyncMethodBuilderCore", "System.IOSelectorJob"},
      {"System.Threading._ThreadPoolWaitCallback:", "System.Threading.ThreadPoolWorkQueue:Dispatch",
       "System.Threading.Tasks.Task:Execute",
       "System.Runtime.CompilerServices.AsyncMethodBuilderCore/MoveNextRunner:"}};
  const HandOff thread = {{"System.Threading.ThreadHelper"},
                          {"System.Threading.ThreadHelper:ThreadStart"}};
  return {pool, thread, pool};
}

bool starts_with_any(const std::string& name, const Prefixes& prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view one) { return name.starts_with(one); });
}

// Marks the stacks that have a frame for which `holds`, unless they are in doubt already.
template <class Predicate>
void mark_beneath(const Symbols& symbols, Predicate holds, Membership mark,
                  std::vector<Membership>& marks) {
  std::vector<bool> is_beneath(marks.size());
  for (StackId stack = kFirstStack; stack < marks.size(); ++stack) {
    is_beneath[stack] = is_beneath[symbols.stack(stack).caller] || holds(stack);
    if (is_beneath[stack] && marks[stack] == Membership::kOutside) marks[stack] = mark;
  }
}

}  // namespace

MatchScope::MatchScope(const Profile& profile, const std::string& text)
    : text_(text),
      matcher_(profile.symbols, text),
      unmatched_(profile.symbols.stack_count(), Membership::kOutside) {
  const std::vector<Site> sites = sites_of(profile);
  bool names_only_types = true;
  for (const Site& site : sites) {
    if (!matcher_.matches(site.type, site.stack)) continue;
    is_empty_ = false;
    names_only_types &= matcher_.matches_type(site.type);
  }
  // A match of types alone is never in doubt, as every object's type is recorded.
  if (text.empty() || (names_only_types && !is_empty_)) return;
  mark_cut_stacks(profile.symbols);
  mark_handed_off_stacks(profile.symbols, sites);
  if (!profile.process.revision) mark_folded_stacks(profile.symbols);
}

void MatchScope::mark_cut_stacks(const Symbols& symbols) {
  for (StackId stack = 0; stack < unmatched_.size(); ++stack) {
    if (symbols.root_of(stack) == kTruncatedStack) unmatched_[stack] = Membership::kTruncated;
    if (symbols.root_of(stack) == kOverflowStack) unmatched_[stack] = Membership::kOverflowed;
  }
}

// A log without a revision dropped the frames between two calls of one method, so any stack through
// a caller of the match may have lost it. A thread's outermost method is taken not to be called
// again.
void MatchScope::mark_folded_stacks(const Symbols& symbols) {
  std::vector<bool> calls_match(symbols.stack_count());
  std::vector<bool> callers(symbols.method_count());
  for (auto stack = static_cast<StackId>(calls_match.size() - 1); stack >= kFirstStack; --stack) {
    if (!calls_match[stack] && !matcher_.matches_stack(stack)) continue;
    const StackId caller = symbols.stack(stack).caller;
    calls_match[caller] = true;
    if (!matcher_.matches_stack(stack) && caller != kEmptyStack) {
      callers[innermost_method(symbols, stack)] = true;
    }
  }
  // A method that has no backtrace left could have been called from anywhere.
  const TextSearch search(text_);
  bool has_vanished = false;
  for (MethodId method = 0; method < symbols.method_count() && is_empty_; ++method) {
    has_vanished |= search.is_in(symbols.method(method).name);
  }
  mark_beneath(
      symbols,
      [&](StackId stack) { return has_vanished || callers[innermost_method(symbols, stack)]; },
      Membership::kFolded, unmatched_);
}

void MatchScope::mark_handed_off_stacks(const Symbols& symbols, const std::vector<Site>& sites) {
  for (const HandOff& way : hand_offs()) {
    const bool is_used = std::ranges::any_of(sites, [&](const Site& site) {
      return (matcher_.matches_stack(site.stack) ||
              unmatched_[site.stack] == Membership::kHandedOff) &&
             starts_with_any(symbols.type_name(site.type), way.types);
    });
    if (!is_used) continue;
    mark_beneath(
        symbols,
        [&](StackId stack) {
          return starts_with_any(symbols.method(innermost_method(symbols, stack)).name,
                                 way.methods);
        },
        Membership::kHandedOff, unmatched_);
  }
}

std::string MatchScope::explain(Membership membership) const {
  if (membership == Membership::kHandedOff) {
    return fmt::format(
        "'{}' hands work to other threads, whose backtraces do not show who started it; match the "
        "method that does the work, or record it alone and check the whole run",
        text_);
  }
  if (membership == Membership::kPossible) {
    return fmt::format(
        "'{}' is part of a recursion with too many shapes to tell apart; match the method that "
        "starts the recursion, or a type",
        text_);
  }
  if (membership == Membership::kFolded) {
    return fmt::format(
        "the heap-buddy that wrote this log dropped the frames inside a recursion, which may hide "
        "'{}'; record again",
        text_);
  }
  return fmt::format("some backtraces were cut and may hide '{}'; record again with a larger {}",
                     text_, membership == Membership::kOverflowed ? "max-contexts=" : "depth=");
}

}  // namespace heapbuddy
