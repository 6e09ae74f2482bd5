#include "libheapbuddy/analysis/leaks/causes/site_groups.h"

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <unordered_map>

#include "libheapbuddy/base/framework.h"

namespace heapbuddy {
namespace {

// A group is compared with others by its largest sites.
constexpr size_t kComparedSites = 16;

std::span<const SiteAmount> largest_sites(const SiteGroup& group) {
  return std::span(group.sites).first(std::min(group.sites.size(), kComparedSites));
}

}  // namespace

SiteGrouper::SiteGrouper(const Symbols& symbols, const Charging& charging)
    : symbols_(symbols), own_(own_stacks(symbols, charging)) {}

std::vector<SiteGroup> SiteGrouper::group(const std::vector<SiteAmount>& sites) const {
  std::unordered_map<uint64_t, size_t> indices;
  std::vector<SiteGroup> groups;
  for (const SiteAmount& site : sites) {
    const auto [type, stack] = symbols_.context(site.context);
    const FrameId frame =
        own_[stack] < kFirstStack ? UINT32_MAX : symbols_.stack(own_[stack]).frame;
    const auto [entry, is_new] = indices.try_emplace(uint64_t{type} << 32 | frame, groups.size());
    if (is_new) groups.push_back({type, {}, {}});
    groups[entry->second].sites.push_back(site);
    groups[entry->second].amount += site.amount;
  }
  const auto bytes = [](const auto& one) { return one.amount.bytes; };
  for (SiteGroup& group : groups) std::ranges::stable_sort(group.sites, std::greater(), bytes);
  std::ranges::stable_sort(groups, std::greater(), bytes);
  return groups;
}

bool SiteGrouper::is_beneath(const SiteGroup& inner, const SiteGroup& outer) const {
  std::vector<MethodId> makers;
  for (const SiteAmount& site : largest_sites(outer)) makers.push_back(maker_of(site.context));
  uint64_t compared = 0;
  uint64_t beneath = 0;
  for (const SiteAmount& site : largest_sites(inner)) {
    compared += site.amount.bytes;
    StackId stack = own_[symbols_.context(site.context).stack];
    while (stack >= kFirstStack &&
           std::ranges::count(makers, innermost_method(symbols_, stack)) == 0) {
      stack = symbols_.stack(stack).caller;
    }
    if (stack >= kFirstStack) beneath += site.amount.bytes;
  }
  return beneath * 2 >= compared;
}

std::vector<std::vector<size_t>> SiteGrouper::join(const std::vector<SiteGroup>& groups) const {
  std::vector<std::vector<size_t>> sets;
  std::vector<bool> is_placed(groups.size());
  for (size_t first = 0; first < groups.size(); ++first) {
    if (is_placed[first]) continue;
    is_placed[first] = true;
    std::vector<size_t>& set = sets.emplace_back(1, first);
    for (size_t next = 0; next < set.size(); ++next) {
      for (size_t other = first + 1; other < groups.size(); ++other) {
        const SiteGroup& one = groups[set[next]];
        if (is_placed[other] ||
            !(is_beneath(groups[other], one) || is_beneath(one, groups[other]) ||
              stores(one, groups[other]) || stores(groups[other], one))) {
          continue;
        }
        is_placed[other] = true;
        set.push_back(other);
      }
    }
  }
  return sets;
}

bool SiteGrouper::stores(const SiteGroup& storage, const SiteGroup& elements) const {
  const std::string& element = symbols_.type_name(elements.type);
  if (is_framework_assembly(element) || !is_storage(symbols_, storage.sites.front().context)) {
    return false;
  }
  const std::string& array = symbols_.type_name(storage.type);
  return array == element + "[]" || array.ends_with("," + element + ">[]") ||
         array.ends_with("<" + element + ">[]") ||
         array.find("<" + element + ",") != std::string::npos;
}

Cause SiteGrouper::describe(const std::vector<const SiteGroup*>& groups) const {
  Cause cause;
  std::vector<SiteAmount> sites;
  std::vector<TypeShare> types;
  std::vector<const SiteGroup*> largest;  // by type
  std::unordered_map<TypeId, size_t> indices;
  for (const SiteGroup* group : groups) {
    const ContextId context = group->sites.front().context;
    const std::string& name = symbols_.type_name(group->type);
    const auto [entry, is_new] = indices.try_emplace(group->type, types.size());
    if (is_new) {
      const size_t depth = symbols_.frames_of(symbols_.context(context).stack).size();
      types.push_back({name, !is_framework_assembly(name) && !name.ends_with("[]"), depth, {}});
      largest.push_back(group);
    }
    types[entry->second].amount += group->amount;
    cause.live_bytes += group->amount.bytes;
    sites.insert(sites.end(), group->sites.begin(), group->sites.end());
    if (!cause.adding_site && group->amount.objects <= 4 && is_storage(symbols_, context)) {
      cause.adding_site = context;
    }
    if (const Shape shape = shape_of_type(name);
        cause.shape == Shape::kUnknown &&
        (shape == Shape::kTimer || shape == Shape::kRegistration ||
         shape == Shape::kSubscription)) {
      cause.shape = shape;
    }
  }
  const size_t chosen = choose_type(types);
  cause.site = largest[chosen]->sites.front().context;
  summarize(cause, types, chosen);
  add_sites(cause, sites);
  return cause;
}

}  // namespace heapbuddy
