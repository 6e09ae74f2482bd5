#include "libheapbuddy/analysis/run/sites.h"

#include <glib.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "libheapbuddy/base/framework.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {
namespace {

bool matches_pattern(const std::string& method, const std::string& pattern) {
  if (pattern.find_first_of("*?") == std::string::npos) {
    return method.find(pattern) != std::string::npos;
  }
  const std::string glob = valid_utf8(pattern);
  return g_pattern_match_simple(glob.c_str(), valid_utf8(method).c_str()) ||
         g_pattern_match_simple(glob.c_str(), valid_utf8(without_arguments(method)).c_str());
}

// In lower case, and with a slash before each part.
std::string comparable_path(std::string_view path) {
  std::string text = "/" + ascii_lower(trimmed(path));
  std::ranges::replace(text, '\\', '/');
  return text.starts_with("//") ? text.substr(1) : text;
}

// By frame. A part of a file's name is not enough, or a type's name would find all that its file
// does.
std::vector<bool> frames_at(const Symbols& symbols, const std::string& place) {
  std::vector<bool> found(symbols.frame_count());
  if (place.find('.') == std::string::npos) return found;
  const std::string wanted = comparable_path(place);
  for (FrameId id = 0; id < found.size(); ++id) {
    const FrameDefinition& frame = symbols.frame(id);
    if (frame.file == kNoFile) continue;
    const std::string path = comparable_path(symbols.file_path(frame.file));
    found[id] =
        path.ends_with(wanted) || (path + ":" + std::to_string(frame.line)).ends_with(wanted);
  }
  return found;
}

template <class Predicate>
std::vector<bool> methods_where(const Symbols& symbols, Predicate holds) {
  std::vector<bool> found(symbols.method_count());
  for (MethodId method = 0; method < found.size(); ++method) {
    found[method] = holds(symbols.method(method));
  }
  return found;
}

}  // namespace

std::vector<StackId> charged_stacks(const Symbols& symbols, const Charging& charging) {
  std::vector<StackId> charged(symbols.stack_count());
  std::iota(charged.begin(), charged.end(), kEmptyStack);
  if (charging.patterns.empty() && !charging.mine) return charged;
  require_known_assemblies(charging.own_code, symbols);

  const std::vector<bool> allocators = methods_where(symbols, [&](const MethodDefinition& method) {
    return std::any_of(charging.patterns.begin(), charging.patterns.end(),
                       [&](const auto& pattern) { return matches_pattern(method.name, pattern); });
  });
  const std::vector<bool> framework = methods_where(symbols, [&](const MethodDefinition& method) {
    return charging.mine && !charging.own_code.includes(method.assembly);
  });
  // A caller's id is always the lower, so one pass settles every stack.
  std::vector<bool> beneath_allocator(charged.size());
  for (StackId stack = kFirstStack; stack < charged.size(); ++stack) {
    const auto [caller, frame] = symbols.stack(stack);
    const MethodId method = symbols.frame(frame).method;
    beneath_allocator[stack] = beneath_allocator[caller] || allocators[method];
    if (beneath_allocator[stack] || framework[method]) charged[stack] = charged[caller];
  }
  return charged;
}

std::vector<Site> sites_of(const Profile& profile, const Charging& charging) {
  const std::vector<StackId> charged = charged_stacks(profile.symbols, charging);
  std::vector<std::pair<uint64_t, ContextId>> keyed;
  for (ContextId context = 0; context < profile.accountants.size(); ++context) {
    const Accountant& accountant = profile.accountants[context];
    if (accountant.allocated_objects() == 0 && accountant.live_bytes() == 0) continue;
    const auto [type, stack] = profile.symbols.context(context);
    keyed.emplace_back(uint64_t{type} << 32 | charged[stack], context);
  }
  std::sort(keyed.begin(), keyed.end());

  std::vector<Site> sites;
  sites.reserve(keyed.size());
  for (size_t i = 0; i < keyed.size(); ++i) {
    const auto [key, context] = keyed[i];
    if (i == 0 || key != keyed[i - 1].first) {
      sites.push_back({static_cast<TypeId>(key >> 32), static_cast<StackId>(key), {}});
    }
    sites.back().counters += profile.counters(context);
  }
  return sites;
}

SiteMatcher::SiteMatcher(const Symbols& symbols, const std::string& text)
    : types_(symbols.type_count(), true), stacks_(symbols.stack_count()), sure_stacks_(stacks_) {
  if (text.empty()) return;
  const TextSearch search(text);
  for (TypeId type = 0; type < types_.size(); ++type) {
    types_[type] = search.is_in(symbols.type_name(type));
  }
  const std::vector<bool> methods = methods_where(symbols, [&](const MethodDefinition& method) {
    return search.is_in(without_arguments(method.name)) ||
           search.is_in(declaring_method(method.name)) ||
           search.is_in(without_arguments(readable_method(method.name)));
  });
  const std::vector<bool> frames = frames_at(symbols, text);
  for (StackId stack = kFirstStack; stack < stacks_.size(); ++stack) {
    const auto [caller, frame] = symbols.stack(stack);
    const bool is_match = methods[symbols.frame(frame).method] || frames[frame];
    stacks_[stack] = stacks_[caller] || is_match;
    sure_stacks_[stack] =
        sure_stacks_[caller] ||
        (is_match && !symbols.method_name_of(frame).starts_with(kPossibleCallPrefix));
  }
}

bool SiteMatcher::matches_any() const {
  return std::ranges::count(types_, true) != 0 || std::ranges::count(stacks_, true) != 0;
}

std::vector<StackId> own_stacks(const Symbols& symbols, Charging charging) {
  charging.mine = true;
  std::vector<StackId> own = charged_stacks(symbols, charging);
  const std::vector<bool> users = methods_where(symbols, [&](const MethodDefinition& method) {
    return charging.own_code.is_users(method.assembly);
  });
  const auto is_users = [&](StackId stack) {
    return stack >= kFirstStack && users[symbols.frame(symbols.stack(stack).frame).method];
  };
  for (StackId stack = kFirstStack; stack < own.size(); ++stack) {
    const StackId callers = own[symbols.stack(stack).caller];
    if (!is_users(own[stack]) && is_users(callers)) own[stack] = callers;
    if (own[stack] < kFirstStack) own[stack] = stack;
  }
  return own;
}

}  // namespace heapbuddy
