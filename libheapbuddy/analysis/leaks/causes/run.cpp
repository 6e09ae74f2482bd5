#include "libheapbuddy/analysis/leaks/causes/run.h"

#include <string>
#include <utility>

#include "libheapbuddy/census/framework_types.h"

namespace heapbuddy {
namespace {

// A constructor or a collection takes a few calls to do what it is asked. A library's own
// bookkeeping lies deeper.
constexpr size_t kMaxCallsWhenAsked = 6;

}  // namespace

Run::Run(const Profile& given_profile, const LiveHistory& given_history,
         const Charging& given_charging, Timeline given_timeline)
    : profile(given_profile),
      symbols(given_profile.symbols),
      history(given_history),
      charging(given_charging),
      timeline(std::move(given_timeline)),
      own_stacks_(own_stacks(symbols, charging)) {}

bool Run::is_own(std::string_view assembly) const {
  return charging.own_code.is_users(std::string(assembly));
}

bool Run::is_own(const CensusType& type) const {
  return type.assembly.empty() ? !is_framework_type(type.name, "") : is_own(type.assembly);
}

std::optional<FrameId> Run::own_frame(StackId whole) const {
  const StackId stack = own_stacks_[whole];
  if (stack < kFirstStack ||
      !charging.own_code.includes(symbols.method(innermost_method(symbols, stack)).assembly)) {
    return std::nullopt;
  }
  return symbols.stack(stack).frame;
}

bool Run::is_asked_for(StackId stack) const {
  for (size_t calls = 0; stack >= kFirstStack && calls <= kMaxCallsWhenAsked;
       stack = symbols.stack(stack).caller) {
    const std::string& assembly = symbols.method(innermost_method(symbols, stack)).assembly;
    if (assembly == kNativeAssembly) continue;
    if (is_own(assembly)) return true;
    ++calls;
  }
  return false;
}

}  // namespace heapbuddy
