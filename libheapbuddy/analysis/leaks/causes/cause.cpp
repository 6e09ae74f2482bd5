#include "libheapbuddy/analysis/leaks/causes/cause.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/census/framework_types.h"
#include "libheapbuddy/census/heap_type.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {

bool is_internal(std::string_view type) {
  const std::string_view outer = type.substr(0, type.find('<'));
  const bool is_node = outer.starts_with("System.Collections.") &&
                       (outer.ends_with("Node") || outer.ends_with("Entry") ||
                        outer.ends_with("Segment") || outer.ends_with("Slot") ||
                        outer.find("LowLevelList") != outer.npos || outer.ends_with("bucket[]"));
  return is_node || outer.starts_with("System.Threading.Sparsely") ||
         outer.ends_with("CallbackInfo") || outer.ends_with("LinkedSlot") ||
         outer.ends_with("Continuation") || outer.ends_with("ExecutionContext") ||
         outer == "System.Delegate[]";
}

bool is_keyed(std::string_view type) {
  return type.find("Dictionary") != std::string_view::npos || type.ends_with("Hashtable");
}

uint64_t Cause::level_bytes() const {
  const double span_us = std::max(1.0, growth.stop.time_us - growth.start.time_us);
  const double lifetime_us = expiry ? expiry->lifetime_us : 0;
  return live_bytes + whole(static_cast<double>(growth_bytes) * (lifetime_us / span_us - 1));
}

uint64_t whole(double amount) {
  return amount > 0 ? static_cast<uint64_t>(std::min(0x1p62, std::round(amount))) : 0;
}

std::string id_of(CauseKind kind, const std::string& names) {
  const uint64_t key = join_keys(key_of_name(without_ordinals(names)), static_cast<uint64_t>(kind));
  return fmt::format("{:012x}", join_keys(key, 0) >> 16);
}

std::string names_of_method(const Symbols& symbols, std::optional<FrameId> frame) {
  if (!frame) return "";
  const std::string& name = symbols.method_name_of(*frame);
  const std::string declaring = declaring_method(name);
  return declaring.empty() ? name.substr(0, name.rfind(" (")) : declaring;
}

void set_ages(Cause& cause, const Series& series) {
  // Where members do not leave, each rise is that many births.
  const bool has_births = !series.births.empty();
  if (!has_births && !cause.grows()) return;
  const std::vector<Reading>& born = has_births ? series.births : series.readings;
  const double now_us = born.back().at.time_us;
  const double since_us = cause.grows() ? cause.growth.start.time_us : 0;
  double members = 0;
  double ages_us = 0;
  for (size_t index = 1; index < born.size(); ++index) {
    const double count = born[index].amount - born[index - 1].amount;
    if (count <= 0 || born[index].at.time_us <= since_us || born[index].is_upper_bound) continue;
    const double start_us = std::max(since_us, born[index - 1].at.time_us);
    if (members == 0) cause.oldest_age_us = now_us - start_us;
    members += count;
    ages_us += count * (now_us - (start_us + born[index].at.time_us) / 2);
  }
  cause.average_age_us = members > 0 ? ages_us / members : 0;
}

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
}

void add_sites(Cause& cause, std::span<const SiteAmount> sites) {
  std::map<ContextId, Amount> sums;
  for (const SiteAmount& site : cause.sites) sums[site.context] += site.amount;
  for (const SiteAmount& site : sites) sums[site.context] += site.amount;
  cause.sites.clear();
  for (const auto& [context, amount] : sums) cause.sites.push_back({context, amount});
  std::ranges::sort(cause.sites, {}, [](const SiteAmount& site) {
    return std::pair(~site.amount.bytes, site.context);
  });
}

Shape shape_of_type(std::string_view type) {
  constexpr std::array<std::pair<std::string_view, Shape>, 11> kPrefixes = {{
      {kTimerType, Shape::kTimer},
      {"System.Threading.Cancellation", Shape::kRegistration},
      {"System.Threading.SparselyPopulatedArray", Shape::kRegistration},
      {"System.Threading.Tasks.Task", Shape::kContinuation},
      {"System.Threading.SemaphoreSlim", Shape::kSemaphore},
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

double share_in(const Cause& cause, const std::unordered_set<ContextId>& contexts) {
  uint64_t all = 0;
  uint64_t inside = 0;
  for (const SiteAmount& site : cause.sites) {
    all += site.amount.bytes;
    if (contexts.contains(site.context)) inside += site.amount.bytes;
  }
  return share_of(inside, all);
}

std::unordered_set<ContextId> growing_contexts(std::span<const Cause> causes) {
  std::unordered_set<ContextId> contexts;
  for (const Cause& cause : causes) {
    if (!cause.grows()) continue;
    for (const SiteAmount& site : cause.sites) contexts.insert(site.context);
  }
  return contexts;
}

StackId stack_of(const Cause& cause, const Symbols& symbols) {
  return cause.stack ? *cause.stack : cause.site ? symbols.context(*cause.site).stack : kEmptyStack;
}

}  // namespace heapbuddy
