#include "profiler/stacks/rule_stack_taker.h"

namespace heapbuddy {

RuleStackTaker::RuleStackTaker(ContextTable& contexts, UnwindRules& rules, RuntimeWalk walk,
                               Options options)
    : RuntimeStackTaker(contexts, std::move(walk)), rules_(rules), options_(std::move(options)) {}

ContextId RuleStackTaker::take(ThreadStack& stack, HookFrame start, const ObjectType& type) {
  stack.was_interrupted |= options_.is_interruption(type.id);
  // A check covers the cache's answer too.
  const AllocationSite* const site =
      stack.is_due_for_check() ? stack.unwinder.recognize(start.pointer(), type.key) : nullptr;
  const std::optional<ContextId> cached =
      site != nullptr ? std::optional(site->context) : std::nullopt;
  if (has_given_up_ || !stack.unwinder.walk(start)) {
    return RuntimeStackTaker::take(stack, start, type);
  }
  if (stack.is_due_for_check() || !stack.unwinder.guesses().empty()) {
    return take_checked(stack, start, type, cached);
  }
  stack.fast_unwinds.add();
  return stack.unwinder.cache_context(start.pointer(), type);
}

ContextId RuleStackTaker::take_checked(ThreadStack& stack, HookFrame start, const ObjectType& type,
                                       std::optional<ContextId> cached) {
  Unwinder& unwinder = stack.unwinder;
  const std::vector<FrameId> expected = walk_();
  const std::vector<FrameId> found = unwinder.frames();
  const bool has_guessed = !unwinder.guesses().empty();
  // Mono's walk stops short at a trampoline that is delivering an interruption. Only there may ours
  // go further, and only by confirmed rules.
  const bool is_cut_by_interruption = stack.was_interrupted && !has_guessed &&
                                      unwinder.has_trampoline_after(expected.size()) &&
                                      std::equal(expected.begin(), expected.end(), found.begin());
  if ((found == expected || is_cut_by_interruption) && unwinder.has_path_of(found)) {
    for (const Unwinder::Guess& guess : unwinder.guesses()) rules_.add(guess.key, guess.rule);
    const ContextId context =
        cached ? unwinder.context_of(type.id) : unwinder.cache_context(start.pointer(), type);
    if (!cached || cached == context) {
      if (stack.is_due_for_check() && !options_.checks_every_stack) {
        stack.next_check = 2 * stack.fast_unwinds.get() + 1;
      }
      stack.fast_unwinds.add();
      return context;
    }
  }
  // A difference is a mismatch only if the walk made no guess, since guesses are expected to fail
  // sometimes.
  if (!has_guessed) note_mismatch(stack);
  stack.fallback_unwinds.add();
  return contexts_.context_of(expected, type.id);
}

void RuleStackTaker::note_mismatch(ThreadStack& stack) {
  stack.mismatches.add();
  if (options_.checks_every_stack || has_given_up_.exchange(true)) return;
  // A new version of the rules shuts every thread's cache, and no later walk fills it again.
  rules_.forget_all();
  options_.on_giving_up();
}

}  // namespace heapbuddy
