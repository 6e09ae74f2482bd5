#include "libheapbuddy/analysis/leaks/causes/holder_causes.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "libheapbuddy/analysis/leaks/causes/holder_bounds.h"
#include "libheapbuddy/analysis/leaks/causes/holder_search.h"
#include "libheapbuddy/analysis/leaks/causes/holding_path.h"
#include "libheapbuddy/analysis/leaks/causes/indexes.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/census/framework_types.h"
#include "libheapbuddy/format/collector_traits.h"
#include "libheapbuddy/format/object_size.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {
namespace {

// What a member reaches through more of a library's objects than this is not what accumulates.
constexpr size_t kMaxStepsToNamedType = 3;

class Describer {
 public:
  Describer(const Run& run, const HolderHistory& history, const Structure& structure)
      : run_(run),
        history_(history),
        census_(history.census()),
        structure_(structure),
        nodes_(census_.subtree(structure.top)) {
    const Growth& growth = structure.growth;
    const double amount = structure.series.readings.back().amount;
    if (growth.trend == Trend::kBounded) return;
    find_base();
    // Sampled births are scaled to the amount, which may leave the gain a fraction short of it.
    if (growth.gain + 0.5 >= amount) return;
    grown_share_ = growth.gain / amount;
    // That census tells exactly what was there before, unless the growth was seen by births.
    const IndexedCensus* const start = history.census_by(growth.start.time_us);
    if (start != nullptr && start->instant().time_us == growth.start.time_us &&
        (!growth.survival || growth.survival->lost < growth.gain)) {
      start_ = start;
    }
  }

  Cause describe() const {
    const HolderSize size = history_.size_of(structure_.top);
    Cause cause;
    cause.growth = structure_.growth;
    cause.gc = census_.head.collection;
    cause.live_bytes = size.all_bytes;
    cause.growth_bytes = grown(structure_.top, [](const HolderSize& one) { return one.all_bytes; });
    if (!cause.grows()) {
      cause.growth_bytes = whole(cause.growth.gain * structure_.series.unit_bytes);
      cause.hidden_bytes = whole(cause.growth.most_next_gain * structure_.series.unit_bytes);
    }
    // Members often refer back to their collection, which then retains less than they do.
    for (const NodeId node : nodes_) {
      cause.retained_bytes = std::max(cause.retained_bytes, census_.nodes[node].retained_bytes);
    }
    const CensusNode& root = census_.nodes[census_.root_of(structure_.top)];
    cause.root_kind = root.root_kind;
    cause.root_objects = root.own.objects;
    cause.is_estimated = cause.is_count_estimated =
        run_.profile.is_sampled() && start_ == nullptr && grown_share_ < 1;
    // Under sampling only some members have births.
    if (run_.profile.is_sampled() && cause.growth.survival) {
      cause.growth.survival->is_estimated = true;
    }
    cause.sizes = history_.sizes(structure_.top);
    if (structure_.measure != Measure::kBytes) set_ages(cause, structure_.series);
    const NodeId member = name_type(cause);
    find_sites(member, cause);
    const HoldingPath path = holding_path(census_, structure_.node, member);
    cause.has_own_holder =
        path.owner && (run_.is_own(census_.types[*path.owner]) || is_in_own_collection());
    cause.has_library_holder = path.owner && !cause.has_own_holder;
    cause.has_own_names |= cause.has_own_holder;
    cause.is_own = cause.has_own_names || run_.is_asked_for(stack_of(cause, run_.symbols)) ||
                   holds_own_callbacks(cause) || lies_in_own_static();
    name_holder(path, cause);
    find_expiry(cause);
    weigh_bounds(history_, structure_, member, cause);
    return cause;
  }

 private:
  // The earliest census of the growth that lists the structure, if most of the gain came after it.
  void find_base() {
    const Growth& growth = structure_.growth;
    const auto censuses = history_.censuses();
    const IndexedCensus* const start = history_.census_by(growth.start.time_us);
    const auto base = std::ranges::find_if(censuses, [&](const IndexedCensus& one) {
      return (start == nullptr || &one >= start) &&
             history_.size_in(one, structure_.node).all_bytes != 0;
    });
    if (base == censuses.end()) return;
    const double later_gain = structure_.series.readings.back().amount -
                              amount_at(structure_.series.readings, base->instant().time_us);
    if (later_gain <= 0 || later_gain * 2 < growth.gain) return;
    base_ = &*base;
    gain_per_later_gain_ = growth.gain / later_gain;
  }

  template <class Measure>
  uint64_t grown(NodeId node, Measure measure) const {
    const uint64_t now = measure(history_.size_of(node));
    const auto since = [&](const IndexedCensus& then) {
      return excess(now, measure(history_.size_in(then, node)));
    };
    const uint64_t all =
        start_ != nullptr ? since(*start_) : whole(static_cast<double>(now) * grown_share_);
    if (base_ == nullptr) return all;
    // A large part that does not follow the members, such as a table made in advance, is no growth.
    const uint64_t following = whole(static_cast<double>(since(*base_)) * gain_per_later_gain_);
    return following * 4 < all * 3 ? following : all;
  }

  uint64_t grown_objects(NodeId node) const {
    return grown(node, [](const HolderSize& one) { return one.own.objects; });
  }

  // Fills in the type and its count, and returns its main node.
  NodeId name_type(Cause& cause) const {
    std::vector<TypeShare> types;
    std::vector<std::vector<NodeId>> nodes_of;  // by type
    std::map<uint32_t, size_t> indices;
    std::map<NodeId, size_t> steps;
    for (const NodeId node : census_.subtree(structure_.node)) {
      const CensusType& type = census_.type_of(node);
      const std::string name(type.name);
      const size_t above = node == structure_.node ? 0 : steps[*census_.nodes[node].parent];
      steps[node] = above + (type.is_plumbing || is_generated_type(name) ? 0 : 1);
      if (above > kMaxStepsToNamedType) continue;
      const auto [entry, is_new] = indices.try_emplace(census_.nodes[node].type, types.size());
      if (is_new) {
        // The user's type names a library's structure only if it is a good part of that.
        const bool is_main =
            above == 0 || census_.all_bytes(node) * 4 >= census_.all_bytes(structure_.node);
        types.push_back(
            {name, is_main && run_.is_own(type) && !type.is_plumbing, types.size(), {}});
        nodes_of.emplace_back();
      } else if (steps[node] != steps[nodes_of[entry->second].front()]) {
        continue;
      }
      types[entry->second].amount +=
          {grown_objects(node), grown(node, [](const HolderSize& one) { return one.own.bytes; })};
      nodes_of[entry->second].push_back(node);
    }
    size_t chosen = structure_.measure == Measure::kBytes ? 0 : choose_type(types);
    const uint64_t items = grown(structure_.node, [](const HolderSize& one) { return one.items; });
    const bool has_only_items =
        structure_.measure == Measure::kItems && types[chosen].amount.objects * 8 < items;
    if (has_only_items) chosen = 0;
    summarize(cause, types, chosen);
    if (has_only_items || structure_.measure == Measure::kBytes) {
      cause.objects = history_.size_of(structure_.node).own.objects;
      const uint64_t handlers =
          grown(structure_.node, [](const HolderSize& one) { return one.own.bytes; }) / kWordBytes;
      const Shape shape = shape_of_type(cause.type);
      cause.items = shape == Shape::kBuffer ? 0 : shape == Shape::kSubscription ? handlers : items;
    }
    uint64_t named_bytes = 0;
    for (const NodeId node : nodes_of[chosen]) {
      named_bytes += grown(node, [](const HolderSize& one) { return one.all_bytes; });
      cause.disposed += census_.nodes[node].states.disposed;
    }
    cause.named_bytes = named_bytes;
    cause.disposed = std::min(cause.disposed, cause.objects);
    cause.has_own_names = types[chosen].is_own;
    std::set<uint32_t> numerous;
    for (const NodeId node : nodes_) {
      if (census_.nodes[node].own.objects >= kManyObjects) {
        numerous.insert(census_.nodes[node].type);
      }
    }
    cause.type_count = numerous.size();
    return std::ranges::max(nodes_of[chosen], {}, [&](NodeId node) { return grown_objects(node); });
  }

  void add_origins(const IndexedCensus& census, NodeId node, std::vector<SiteAmount>& sites) const {
    const std::span<const CensusOrigin> origins = history_.origins_in(census, node);
    uint64_t estimated_bytes = 0;
    for (const CensusOrigin& origin : origins) estimated_bytes += origin.amount.bytes;
    // Samples may stand for more than the census counted.
    const double scale =
        std::min(1.0, share_of(history_.size_in(census, node).own.bytes, estimated_bytes));
    const auto scaled = [&](uint64_t amount) { return whole(static_cast<double>(amount) * scale); };
    for (const CensusOrigin& origin : origins) {
      if (origin.context && *origin.context < run_.symbols.context_count()) {
        sites.push_back({static_cast<ContextId>(*origin.context),
                         {scaled(origin.amount.objects), scaled(origin.amount.bytes)}});
      }
    }
  }

  // The context that gave a node most of its growth.
  std::optional<ContextId> main_site_of(NodeId node) const {
    std::vector<SiteAmount> now;
    std::vector<SiteAmount> before;
    add_origins(census_, node, now);
    const IndexedCensus* const start = history_.census_by(structure_.growth.start.time_us);
    if (start != nullptr && grown_share_ < 1) add_origins(*start, node, before);
    std::map<ContextId, int64_t> gains;
    for (const SiteAmount& site : now) {
      gains[site.context] += static_cast<int64_t>(site.amount.bytes);
    }
    for (const SiteAmount& site : before) {
      if (gains.contains(site.context)) {
        gains[site.context] -= static_cast<int64_t>(site.amount.bytes);
      }
    }
    const auto most =
        std::ranges::max_element(gains, {}, [](const auto& one) { return one.second; });
    return most != gains.end() ? std::optional(most->first) : std::nullopt;
  }

  void find_sites(NodeId member, Cause& cause) const {
    std::vector<SiteAmount> sites;
    uint64_t storage_bytes = 0;
    // All timers share one list, so whichever comes next may outgrow it.
    const bool is_shared = census_.type_of(structure_.top).name.starts_with(kTimerType);
    for (const NodeId node : nodes_) {
      add_origins(census_, node, sites);
      // The structure's own storage is not repeated for each member, and lies in none of them.
      const Amount& own = census_.nodes[node].own;
      const bool may_be_members =
          node != member && cause.items == 0 && cause.objects >= kManyObjects;
      if (is_shared || own.bytes <= storage_bytes || !census_.type_of(node).name.ends_with(']') ||
          (may_be_members && (own.objects * 2 > cause.objects || census_.lies_in(node, member)))) {
        continue;
      }
      const std::optional<ContextId> site = main_site_of(node);
      if (!site || !is_storage(run_.symbols, *site)) continue;
      storage_bytes = own.bytes;
      cause.adding_site = site;
    }
    // A linked collection, a token, a timer or a cache has a node for each member, made as that is
    // added. The storage is outgrown by whichever line comes then.
    for (NodeId node = member; node != structure_.top;) {
      node = *census_.nodes[node].parent;
      const CensusType& type = census_.type_of(node);
      if (cause.objects < kManyObjects || census_.nodes[node].own.objects * 2 <= cause.objects) {
        continue;
      }
      const std::optional<ContextId> site = main_site_of(node);
      if (!site) continue;
      const bool is_entry = type.is_plumbing && (is_internal(type.name) || type.name == kTimerType);
      if (is_entry || (cause.adding_site && call_same_type(*site, *cause.adding_site))) {
        cause.adding_site = site;
      }
    }
    add_sites(cause, sites);
    // A collection was made once, and grows where its storage is replaced.
    const bool is_container = member == structure_.node && structure_.measure == Measure::kItems;
    if (!is_container) cause.site = main_site_of(member);
    if (!cause.site && !cause.sites.empty()) cause.site = cause.sites.front().context;
    if (cause.site && !has_own_line(*cause.site)) cause.site = nearest_own_site(cause);
    if (cause.site && cause.adding_site && has_own_line(*cause.site) &&
        !has_own_line(*cause.adding_site)) {
      cause.adding_site.reset();
    }
  }

  bool call_same_type(ContextId one, ContextId other) const {
    const std::string_view called = type_called(one);
    return !called.empty() && called == type_called(other);
  }

  // The library's type whose method the user's code had called; empty if there is none.
  std::string_view type_called(ContextId site) const {
    std::string_view called;
    for (const FrameId frame : run_.symbols.frames_of(run_.symbols.context(site).stack)) {
      const MethodDefinition& method = run_.symbols.method(run_.symbols.frame(frame).method);
      if (run_.is_own(method.assembly)) return called.substr(0, called.find(':'));
      called = method.name;
    }
    return {};
  }

  bool has_own_line(ContextId site) const {
    return run_.own_frame(run_.symbols.context(site).stack).has_value();
  }

  // The framework may make the members on a thread of its own, after the user's code made what
  // leads to each.
  std::optional<ContextId> nearest_own_site(const Cause& cause) const {
    for (const NodeId node : nodes_) {
      if (cause.objects < kManyObjects || grown_objects(node) * 2 < cause.objects) continue;
      const std::optional<ContextId> site = main_site_of(node);
      if (site && has_own_line(*site) && run_.is_asked_for(run_.symbols.context(*site).stack)) {
        return site;
      }
    }
    return cause.site;
  }

  // The user's code may put a collection of its own into a library's, such as a session.
  bool is_in_own_collection() const {
    for (NodeId node = structure_.node; census_.lies_in(node, structure_.top);
         node = *census_.nodes[node].parent) {
      if (census_.nodes[node].states.items != 0) {
        const std::optional<ContextId> site = main_site_of(node);
        const StackId stack = site ? run_.symbols.context(*site).stack : kEmptyStack;
        return stack >= kFirstStack &&
               run_.is_own(run_.symbols.method(innermost_method(run_.symbols, stack)).assembly);
      }
      if (!census_.nodes[node].parent) break;
    }
    return false;
  }

  // What grows inside a library's object is the user's to end, if their static keeps that.
  bool lies_in_own_static() const {
    const auto owner = census_.nodes[census_.root_of(structure_.top)].static_owner;
    return owner && run_.is_own(census_.types[*owner]);
  }

  // Whether each member has a closure that the user's code handed over, however deep it then went.
  bool holds_own_callbacks(const Cause& cause) const {
    return cause.objects >= kManyObjects && std::ranges::any_of(nodes_, [&](NodeId node) {
             const CensusType& type = census_.type_of(node);
             return census_.nodes[node].field == "m_target" && run_.is_own(type) &&
                    is_generated_type(std::string(type.name)) &&
                    grown_objects(node) * 2 >= cause.objects;
           });
  }

  void name_holder(const HoldingPath& path, Cause& cause) const {
    cause.holders = {path.text};
    for (const std::string& names : path.names) cause.ids.push_back(id_of(cause.kind, names));
    if (cause.ids.empty()) {
      const std::optional<FrameId> line = run_.own_frame(stack_of(cause, run_.symbols));
      cause.ids = {id_of(cause.kind, cause.type + names_of_method(run_.symbols, line))};
    }
    if (path.handlers) cause.adding_site = main_site_of(*path.handlers);
    cause.shape = path.shape == Shape::kChain && !cause.has_own_names && path.owner
                      ? Shape::kLibraryChain
                      : path.shape;
    if (path.shape == Shape::kWeakTable && !collector_traits(run_.profile.process).has_ephemerons) {
      cause.shape = Shape::kStrongTable;
    }
    if (cause.shape != Shape::kUnknown) return;
    const auto& survival = cause.growth.survival;
    const Shape of_type = shape_of_type(cause.type);
    if (of_type == Shape::kWeakReferences || of_type == Shape::kSubscription) {
      cause.shape = of_type;
    } else if (of_type == Shape::kBuffer || structure_.measure == Measure::kBytes) {
      cause.shape = Shape::kBuffer;
    } else {
      const bool are_replaced = !is_keyed(census_.type_of(structure_.top).name) && survival &&
                                survival->lost_share() > 0.2 &&
                                cause.oldest_age_us * 10 < census_.instant().time_us * 9;
      cause.shape = are_replaced ? Shape::kBacklog : Shape::kCollection;
    }
  }

  // From the oldest one's birth until the scheduler that holds them wakes; 0 if that is unknown.
  double stay_of_disposed_timers_us(NodeId timers, const Cause& cause) const {
    const MemberStates& scheduler = census_.nodes[census_.root_of(timers)].states;
    if (scheduler.expiring == 0) return 0;
    return cause.oldest_age_us + static_cast<double>(scheduler.latest_due_ms) * 1e3;
  }

  // The members may hold their timers or leases, or only refer to them.
  void find_expiry(Cause& cause) const {
    if (!cause.grows()) return;
    std::vector<bool> is_inside(census_.nodes.size());
    for (const NodeId node : nodes_) is_inside[node] = true;
    std::vector<bool> is_near = is_inside;
    for (const CensusLink& link : census_.links) {
      if (is_inside[link.from]) is_near[link.to] = true;
      if (is_inside[link.to]) is_near[link.from] = true;
    }
    Expiry expiry;
    for (NodeId node = 0; node < census_.nodes.size(); ++node) {
      const MemberStates& states = census_.nodes[node].states;
      const bool is_lease = census_.type_of(node).name == kLeaseType;
      if (is_near[node] && states.expiring > expiry.members &&
          !(is_lease && cause.has_changeable_holder())) {
        expiry = {states.expiring, states.overdue, static_cast<double>(states.latest_due_ms) * 1e3,
                  false, is_lease};
      }
      if (is_inside[node] && cause.shape == Shape::kTimer && states.disposed > expiry.members &&
          census_.type_of(node).name == kTimerType) {
        expiry = {states.disposed, 0, stay_of_disposed_timers_us(node, cause), true};
      }
    }
    const double members = std::min(cause.growth.gain, static_cast<double>(cause.objects));
    if (expiry.members < kManyObjects / 2 || cause.items != 0 ||
        structure_.measure == Measure::kBytes ||
        static_cast<double>(expiry.members) * 2 < members) {
      return;
    }
    cause.expiry = expiry;
    // The user gave these a time to go, and it is the library that keeps them.
    if (expiry.overstays() && !cause.has_own_holder) cause.is_own = cause.has_own_names = false;
  }

  const Run& run_;
  const HolderHistory& history_;
  const IndexedCensus& census_;
  const Structure& structure_;
  const std::vector<NodeId> nodes_;
  const IndexedCensus* start_ = nullptr;
  const IndexedCensus* base_ = nullptr;
  double gain_per_later_gain_ = 1;
  double grown_share_ = 1;
};

}  // namespace

std::vector<Cause> find_holder_causes(const Run& run, const HolderHistory& history,
                                      const IndexedCensus& last) {
  const std::vector<Structure> structures = find_structures(history);
  // One that was made from a dump does not.
  const bool counts_items = std::ranges::any_of(
      last.nodes, [](const CensusNode& node) { return node.states.items != 0; });
  std::vector<Cause> causes;
  for (const Structure& structure : structures) {
    Cause& cause = causes.emplace_back(Describer(run, history, structure).describe());
    const HolderSize now = history.size_of(structure.node);
    const HolderSize later = history.size_in(last, structure.node);
    cause.is_freed_at_end =
        later.all_bytes * 2 < now.all_bytes || (counts_items && later.items * 2 < now.items);
    cause.has_shrunk_at_end = later.all_bytes * 10 < now.all_bytes * 9;
    cause.is_unloaded = cause.is_freed_at_end && cause.root_kind == RootKind::kStatic &&
                        history.census().head.trigger == CensusTrigger::kUnload;
  }
  merge_indexes(history.census(), structures, run, causes);
  return causes;
}

}  // namespace heapbuddy
