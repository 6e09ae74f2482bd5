#include "libheapbuddy/analysis/leaks/cause.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {
namespace {

constexpr uint64_t kManyObjects = 12;

bool is_internal(std::string_view type) {
  const std::string_view outer = type.substr(0, type.find('<'));
  const bool is_node = outer.starts_with("System.Collections.") &&
                       (outer.ends_with("Node") || outer.ends_with("Entry") ||
                        outer.ends_with("Segment") || outer.ends_with("bucket[]"));
  return is_node || outer.starts_with("System.Threading.Sparsely") ||
         outer.ends_with("CallbackInfo") || outer.ends_with("LinkedSlot") ||
         outer.ends_with("Continuation") || outer.ends_with("ExecutionContext") ||
         outer == "System.Delegate[]";
}

}  // namespace

size_t choose_type(const std::vector<TypeShare>& types) {
  uint64_t nearest_count = 1;
  uint64_t nearest_rank = UINT64_MAX;
  uint64_t max_bytes = 0;
  for (const TypeShare& type : types) {
    max_bytes = std::max(max_bytes, type.amount.bytes);
    if (type.amount.objects < kManyObjects || type.rank >= nearest_rank) continue;
    nearest_rank = type.rank;
    nearest_count = type.amount.objects;
  }
  const auto merit = [&](const TypeShare& type) {
    const bool accumulates = type.amount.objects * 4 >= nearest_count && type.amount.objects >= 4;
    const bool is_named = !is_generated_type(type.name) && !is_internal(type.name);
    const bool is_plain_data = type.name == "System.String" || type.name.ends_with("[]") ||
                               type.name.starts_with("System.Action") ||
                               type.name.starts_with("System.Func<") ||
                               type.name.starts_with("System.Int");
    const bool is_near_first = accumulates && (type.is_own || !is_plain_data);
    return std::tuple(accumulates && (type.is_own || type.amount.bytes * 100 >= max_bytes),
                      accumulates && is_named, accumulates && type.is_own, is_near_first,
                      is_near_first ? ~type.rank : 0, type.amount.bytes);
  };
  return std::ranges::max_element(types, {}, merit) - types.begin();
}

void summarize(Cause& cause, const std::vector<TypeShare>& types, size_t chosen) {
  cause.type = types[chosen].name;
  cause.objects = types[chosen].amount.objects;
  cause.type_count = std::ranges::count_if(
      types, [](const TypeShare& type) { return type.amount.objects >= kManyObjects; });
  std::ranges::sort(cause.sites, {}, [](const SiteAmount& site) {
    return std::pair(~site.amount.bytes, site.context);
  });
}

Shape shape_of_type(std::string_view type) {
  constexpr std::array<std::pair<std::string_view, Shape>, 10> kPrefixes = {{
      {"System.Threading.Timer", Shape::kTimer},
      {"System.Threading.Cancellation", Shape::kRegistration},
      {"System.Threading.SparselyPopulatedArray", Shape::kRegistration},
      {"System.Threading.Tasks.Task", Shape::kContinuation},
      {"System.Threading.ThreadLocal", Shape::kThreadLocal},
      {"System.Delegate[]", Shape::kSubscription},
      {"System.Runtime.CompilerServices.ConditionalWeakTable", Shape::kWeakTable},
      {"System.Text.StringBuilder", Shape::kBuffer},
      {"System.IO.MemoryStream", Shape::kBuffer},
      {"System.WeakReference", Shape::kWeakReferences},
  }};
  for (const auto& [prefix, shape] : kPrefixes) {
    if (type.starts_with(prefix)) return shape;
  }
  return Shape::kUnknown;
}

bool is_storage(const Symbols& symbols, ContextId context) {
  constexpr std::array<std::string_view, 7> kWords = {"Capacity", "Resize", "Grow",  "CombineImpl",
                                                      "Expand",   "expand", "rehash"};
  const auto [type, stack] = symbols.context(context);
  if (stack < kFirstStack || !symbols.type_name(type).ends_with("[]")) return false;
  const std::string& method = symbols.method_name_of(symbols.stack(stack).frame);
  const size_t name = method.find(':');
  return std::ranges::any_of(
      kWords, [&](std::string_view word) { return method.find(word, name) != std::string::npos; });
}

bool is_named_in(const Cause& cause, const TextSearch& search) {
  const auto has_it = [&](const std::string& text) {
    return search.is_in(text) || search.is_in(readable_type(text));
  };
  return has_it(cause.type) || search.is_in(brief_type(cause.type)) ||
         std::ranges::any_of(cause.holders, has_it);
}

StackId stack_of(const Cause& cause, const Symbols& symbols) {
  return cause.stack ? *cause.stack : cause.site ? symbols.context(*cause.site).stack : kEmptyStack;
}

}  // namespace heapbuddy
