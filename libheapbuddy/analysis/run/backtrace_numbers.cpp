#include "libheapbuddy/analysis/run/backtrace_numbers.h"

#include <algorithm>
#include <numeric>

#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {

std::vector<uint32_t> BacktraceNumbers::of(const Symbols& symbols) {
  const std::vector<uint32_t> methods = method_numbers(symbols);
  std::vector<uint32_t> numbers(symbols.stack_count());
  std::iota(numbers.begin(), numbers.begin() + kFirstStack, kEmptyStack);
  for (StackId stack = kFirstStack; stack < numbers.size(); ++stack) {
    const auto [caller, id] = symbols.stack(stack);
    const FrameDefinition& frame = symbols.frame(id);
    const std::array key = {numbers[caller], methods[frame.method], is_one_run_ ? frame.line : 0};
    numbers[stack] = symbols.is_wrapper(id) ? numbers[caller]
                                            : paths_.try_emplace(key, next_number()).first->second;
  }
  if (!is_one_run_) merge_recursions(symbols, methods, numbers);
  return numbers;
}

std::vector<uint32_t> BacktraceNumbers::method_numbers(const Symbols& symbols) {
  std::vector<uint32_t> numbers;
  for (MethodId method = 0; method < symbols.method_count(); ++method) {
    std::string name = symbols.method(method).name;
    if (!is_one_run_ && name.starts_with(kPossibleCallPrefix)) {
      name.erase(0, kPossibleCallPrefix.size());
    }
    numbers.push_back(
        methods_.try_emplace(is_one_run_ ? name : without_ordinals(name), methods_.size())
            .first->second);
  }
  return numbers;
}

// Folding keeps every method of a recursion, but their order depends on which calls came first.
void BacktraceNumbers::merge_recursions(const Symbols& symbols,
                                        const std::vector<uint32_t>& methods,
                                        std::vector<uint32_t>& numbers) {
  std::vector<uint32_t> members;
  for (StackId stack = kFirstStack; stack < numbers.size(); ++stack) {
    members.clear();
    bool has_marker = false;
    for (const FrameId frame : symbols.frames_of(stack)) {
      const bool is_marker = symbols.method_name_of(frame) == kRecursionMarker;
      has_marker |= is_marker;
      if (!is_marker && !symbols.is_wrapper(frame)) {
        members.push_back(methods[symbols.frame(frame).method]);
      }
    }
    if (members.empty()) continue;
    const uint32_t innermost = members.front();
    std::ranges::sort(members);
    const auto repeats = std::ranges::unique(members);
    if (repeats.empty() && !has_marker) continue;
    members.erase(repeats.begin(), repeats.end());
    members.insert(members.end(), {innermost, symbols.root_of(stack)});
    numbers[stack] = recursions_.try_emplace(members, next_number()).first->second;
  }
}

}  // namespace heapbuddy
