#include "libheapbuddy/analysis/leaks/causes/indexes.h"

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {
namespace {

constexpr size_t kNoStructure = SIZE_MAX;

void add_holder(Cause& into, const Cause& index) {
  // A disposed timer never fires, and a lease tells no one of its end. So neither holds for long,
  // nor removes anything from the other holder.
  const auto passes = [](const Cause& one, const Cause& other) {
    return one.expiry && (one.expiry->are_disposed_timers
                              ? !(other.expiry && other.expiry->are_disposed_timers)
                              : one.expiry->are_leases && other.has_changeable_holder());
  };
  const bool replaces = passes(into, index);
  const bool leads = replaces || (index.has_changeable_holder() && !into.has_changeable_holder());
  if (replaces) {
    into.holders.clear();
    std::tie(into.growth, into.doubt, into.array_bytes, into.owners) =
        std::tie(index.growth, index.doubt, index.array_bytes, index.owners);
  }
  if (!passes(index, into)) {
    for (const std::string& holder : index.holders) {
      if (std::ranges::count(into.holders, holder) != 0) continue;
      into.holders.insert(leads ? into.holders.begin() : into.holders.end(), holder);
    }
    if (replaces || !into.expiry) into.expiry = index.expiry;
  }
  if (leads) {
    std::tie(into.shape, into.adding_site, into.has_library_holder) =
        std::tie(index.shape, index.adding_site, index.has_library_holder);
  }
  into.ids.insert(into.ids.end(), index.ids.begin(), index.ids.end());
  into.growth_bytes += index.growth_bytes;
  into.live_bytes += index.live_bytes;
  into.retained_bytes.reset();
  into.is_own |= index.is_own;
  into.has_own_names |= index.has_own_names;
  for (Reading& size : into.sizes) size.amount += amount_at(index.sizes, size.at.time_us);
  add_sites(into, index.sites);
}

// A census lists each object under one of its holders, which need not be the same for all.
void add_members(const IndexedCensus& census, const Structure& structure, const Cause& index,
                 Cause& into) {
  const double grown = std::min(1.0, share_of(index.growth_bytes, index.live_bytes));
  const auto of_growth = [&](uint64_t amount) {
    return whole(static_cast<double>(amount) * grown);
  };
  std::vector<NodeId> counted;
  for (const NodeId node : census.subtree(structure.top)) {
    const auto holds_it = [&](NodeId outer) { return census.lies_in(node, outer); };
    if (census.type_of(node).name != into.type || std::ranges::any_of(counted, holds_it)) continue;
    counted.push_back(node);
    into.objects += of_growth(census.nodes[node].own.objects);
    into.disposed += of_growth(census.nodes[node].states.disposed);
    into.named_bytes = into.named_bytes.value_or(0) + of_growth(census.all_bytes(node));
  }
}

}  // namespace

void merge_indexes(const IndexedCensus& census, const std::vector<Structure>& structures,
                   const Run& run, std::vector<Cause>& causes) {
  std::vector<size_t> cause_of(census.nodes.size(), kNoStructure);
  std::vector<bool> names_own_type(causes.size());
  std::vector<size_t> merged_into(causes.size(), kNoStructure);
  for (size_t index = 0; index < causes.size(); ++index) {
    if (!causes[index].grows()) continue;
    for (const NodeId node : census.subtree(structures[index].top)) {
      cause_of[node] = index;
      const CensusType& type = census.type_of(node);
      if (type.name == causes[index].type && run.is_own(type) && !type.is_plumbing &&
          !is_generated_type(causes[index].type)) {
        names_own_type[index] = true;
      }
    }
  }
  const auto find = [&](size_t index) {
    while (merged_into[index] != kNoStructure) index = merged_into[index];
    return index;
  };
  for (const CensusLink& link : census.links) {
    if (cause_of[link.from] == kNoStructure || cause_of[link.to] == kNoStructure) continue;
    size_t main = find(cause_of[link.to]);
    size_t index = find(cause_of[link.from]);
    const bool have_one_type = causes[main].type == causes[index].type;
    if (main == index || (names_own_type[main] && names_own_type[index] && !have_one_type) ||
        std::min(link.references, census.nodes[link.to].own.objects) * 3 <
            std::max(causes[main].objects, causes[index].objects)) {
      continue;
    }
    const auto rank = [&](size_t one) {
      return std::tuple(causes[one].growth.trend, bool{names_own_type[one]},
                        causes[one].live_bytes);
    };
    if (rank(index) > rank(main)) std::swap(index, main);
    // What may be a filling cache does not become a leak because a leak refers to it.
    if (causes[index].growth.trend != causes[main].growth.trend &&
        causes[index].live_bytes > causes[main].live_bytes) {
      continue;
    }
    // Nor does what leaves at one time stand for what leaves at another.
    if (causes[main].expiry && causes[index].expiry &&
        causes[main].expiry->are_disposed_timers != causes[index].expiry->are_disposed_timers) {
      continue;
    }
    add_holder(causes[main], causes[index]);
    merged_into[index] = main;
  }
  for (size_t index = 0; index < causes.size(); ++index) {
    const size_t main = find(index);
    if (main != index && names_own_type[main] && causes[main].items == 0) {
      add_members(census, structures[index], causes[index], causes[main]);
    }
  }
  for (size_t index = causes.size(); index-- > 0;) {
    if (merged_into[index] != kNoStructure) {
      causes.erase(causes.begin() + static_cast<ptrdiff_t>(index));
    }
  }
}

}  // namespace heapbuddy
