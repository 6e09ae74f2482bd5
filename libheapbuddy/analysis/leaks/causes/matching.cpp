#include "libheapbuddy/analysis/leaks/causes/matching.h"

#include <algorithm>
#include <vector>

#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/base/text.h"

namespace heapbuddy {

void keep_matches(const Symbols& symbols, const std::string& text, Diagnosis& diagnosis) {
  if (text.empty()) return;
  const TextSearch search(text);
  const SiteMatcher matcher(symbols, text);
  const auto matches = [&](ContextId context) {
    const auto [type, stack] = symbols.context(context);
    return matcher.matches(type, stack);
  };
  const auto is_left_out = [&](const Cause& cause) {
    return !is_named_in(cause, search) && !matcher.matches_stack(stack_of(cause, symbols)) &&
           !(cause.adding_site && matches(*cause.adding_site)) &&
           std::ranges::none_of(cause.sites, matches, &SiteAmount::context);
  };
  const size_t other_causes = std::erase_if(diagnosis.causes, is_left_out);
  std::erase_if(diagnosis.unproven, is_left_out);
  std::erase_if(diagnosis.not_leaks, is_left_out);
  std::erase_if(diagnosis.minor, is_left_out);
  const bool is_found = matcher.matches_any() || !diagnosis.causes.empty() ||
                        !diagnosis.unproven.empty() || !diagnosis.not_leaks.empty();
  diagnosis.match = {text, is_found, other_causes};
}

}  // namespace heapbuddy
