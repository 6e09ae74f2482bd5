#include "libheapbuddy/analysis/leaks/structures.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "libheapbuddy/analysis/leaks/holding_path.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/object_size.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {
namespace {

constexpr uint32_t kNoStructure = UINT32_MAX;

struct Contents {
  std::unordered_map<ClassId, TypeShare> types;
  std::unordered_map<ContextId, Amount> sites;
  std::unordered_map<ClassId, uint64_t> members;  // by type, without what lies beneath the holder
  uint64_t bytes = 0;
  uint64_t growth_bytes = 0;
  uint64_t estimated_bytes = 0;
  uint64_t shared_bytes = 0;
  std::map<uint32_t, uint64_t> references_to;  // other structures
};

class Describer {
 public:
  Describer(const Profile& profile, const HeapGraph& graph, const HolderFields& fields,
            const std::vector<Structure>& structures)
      : profile_(profile),
        graph_(graph),
        fields_(fields),
        structures_(structures),
        structure_of_(fields.holders().size(), kNoStructure),
        contents_(structures.size()) {
    for (uint32_t index = 0; index < structures.size(); ++index) {
      structure_of_[structures[index].holder] = index;
    }
    for (HolderFields::Id id = 0; id < structure_of_.size(); ++id) {
      const HolderFields::Id parent = fields.holders()[id].parent;
      if (structure_of_[id] == kNoStructure && parent != HolderFields::kNone) {
        structure_of_[id] = structure_of_[parent];
      }
    }
  }

  std::vector<Cause> describe() {
    add_objects();
    find_shared_objects();
    std::vector<Cause> causes;
    std::vector<ClassId> types;
    for (uint32_t index = 0; index < structures_.size(); ++index) {
      causes.push_back(cause_of(index, types.emplace_back()));
    }
    const std::vector<ObjectId> members = typical_members(types, causes);
    for (uint32_t index = 0; index < causes.size(); ++index) {
      add_holder(index, members[index], causes[index]);
    }
    return merge_indexes(std::move(causes), types);
  }

 private:
  uint32_t structure_at(ObjectId object) const {
    const HolderFields::Id holder = fields_.holder_of(object);
    return holder == HolderFields::kNone ? kNoStructure : structure_of_[holder];
  }

  bool is_recorded(const HeapObject& object) const {
    return object.context < profile_.symbols.context_count();
  }

  bool is_growth(uint32_t index, const HeapObject& object) const {
    const Finding& finding = structures_[index].finding;
    return object.age_band >= finding.first_band && object.age_band < finding.end_band;
  }

  void add_objects() {
    uint64_t rank = 0;
    // Neighbours in the tree are mostly alike, so each lookup is remembered.
    std::tuple<HolderFields::Id, ClassId, ContextId> latest = {HolderFields::kNone, 0, 0};
    TypeShare* type = nullptr;
    Amount* site = nullptr;
    uint64_t* members = nullptr;
    for (const ObjectId id : fields_.tree().order()) {
      const uint32_t index = structure_at(id);
      if (index == kNoStructure) continue;
      const HeapObject& object = graph_.objects[id];
      Contents& contents = contents_[index];
      const HeapClass& one = graph_.class_of(id);
      if (const std::tuple key(fields_.holder_of(id), one.type, ContextId{object.context});
          std::exchange(latest, key) != key) {
        type = &contents.types[one.type];
        if (type->name.empty()) *type = {one.name, fields_.is_own_class(one.type), rank++, {}};
        site = is_recorded(object) ? &contents.sites[object.context] : nullptr;
        members = fields_.holder_of(id) == structures_[index].holder ? &contents.members[one.type]
                                                                     : nullptr;
      }
      contents.bytes += object.bytes();
      if (members != nullptr) ++*members;
      if (site == nullptr || is_growth(index, object) || profile_.is_sampled()) {
        type->amount += {1, object.bytes()};
      }
      if (site == nullptr) continue;
      const Amount amount = represented_amount(profile_, object);
      *site += amount;
      contents.estimated_bytes += amount.bytes;
      if (is_growth(index, object)) contents.growth_bytes += amount.bytes;
    }
  }

  // An object stays, even if its structure is emptied, when something outside reaches it without
  // passing through the structure's first object.
  void find_shared_objects() {
    std::vector<bool> is_shared(graph_.size());
    std::vector<ObjectId> pending;
    const auto follow = [&](uint32_t from, RootKind root_kind, ObjectId target) {
      const uint32_t index = structure_at(target);
      if (index == kNoStructure || is_shared[target]) return;
      const RootKind own_kind = fields_.holders()[structures_[index].holder].root_kind;
      if (root_kind >= RootKind::kStack && own_kind < root_kind) return;
      const ObjectId holder = fields_.tree().arrival_at(target).holder;
      if (holder == kNoObject || structure_at(holder) != index) return;
      if (from != kNoStructure) ++contents_[from].references_to[index];
      is_shared[target] = true;
      contents_[index].shared_bytes += graph_.objects[target].bytes();
      pending.push_back(target);
    };
    for (const Root& root : graph_.roots) {
      follow(kNoStructure, graph_.root_places[root.place].kind, root.object);
    }
    for (ObjectId object = 0; object < graph_.size(); ++object) {
      if (fields_.holder_of(object) == HolderFields::kNone) continue;
      const RootKind kind = fields_.holders()[fields_.holder_of(object)].root_kind;
      for (const Edge& edge : graph_.edges_of(object)) {
        if (structure_at(edge.target) != structure_at(object)) {
          follow(structure_at(object), kind, edge.target);
        }
      }
    }
    while (!pending.empty()) {
      const ObjectId object = pending.back();
      pending.pop_back();
      for (const Edge& edge : graph_.edges_of(object)) {
        if (structure_at(edge.target) == structure_at(object)) {
          follow(kNoStructure, RootKind::kStatic, edge.target);
        }
      }
    }
  }

  Cause cause_of(uint32_t index, ClassId& chosen_type) const {
    const Contents& contents = contents_[index];
    const Structure& structure = structures_[index];
    Cause cause;
    cause.finding = structure.finding;
    cause.gc = graph_.end.collection;
    cause.dump = graph_.header.number;
    cause.live_bytes = contents.bytes;
    cause.retained_bytes = contents.bytes - contents.shared_bytes;
    // The size is exact even under sampling, and only the growth's share of it is an estimate.
    cause.growth_bytes =
        !profile_.is_sampled()
            ? contents.growth_bytes
            : static_cast<uint64_t>(static_cast<double>(contents.bytes) *
                                    share_of(contents.growth_bytes, contents.estimated_bytes));
    if (structure.growth) cause.growth_bytes = structure.growth->bytes;
    cause.root_kind = fields_.holders()[structure.holder].root_kind;

    std::vector<TypeShare> types;
    std::vector<ClassId> ids;
    for (const auto& [id, type] : std::map(contents.types.begin(), contents.types.end())) {
      ids.push_back(id);
      types.push_back(type);
      if (!structure.growth) continue;
      const auto grown = structure.growth->types.find(type.name);
      types.back().amount = grown != structure.growth->types.end() ? grown->second : Amount();
    }
    const bool is_buffer = structure.finding.sign == Finding::Sign::kBuffer;
    const size_t chosen = !is_buffer
                              ? choose_type(types)
                              : std::ranges::max_element(types, {}, [](const TypeShare& type) {
                                  return type.amount.bytes;
                                }) - types.begin();
    chosen_type = ids[chosen];
    for (const auto& [context, amount] : contents.sites) cause.sites.push_back({context, amount});
    summarize(cause, types, chosen);
    if (structure.buffer.bytes != 0 && is_storage(profile_.symbols, structure.buffer.context)) {
      cause.adding_site = structure.buffer.context;
    }
    return cause;
  }

  // For each structure, the middle one of its objects of that type. Also finds their commonest
  // site.
  std::vector<ObjectId> typical_members(const std::vector<ClassId>& types,
                                        std::vector<Cause>& causes) const {
    std::vector<ObjectId> members(causes.size(), kNoObject);
    std::vector<uint64_t> counts(causes.size());
    std::vector<std::unordered_map<ContextId, uint64_t>> sites(causes.size());
    for (const ObjectId id : fields_.tree().order()) {
      const uint32_t index = structure_at(id);
      if (index == kNoStructure || graph_.class_of(id).type != types[index]) continue;
      const HeapObject& object = graph_.objects[id];
      const bool counts_as_growth = !is_recorded(object) || is_growth(index, object);
      if (members[index] == kNoObject ||
          (counts_as_growth && counts[index]++ <= causes[index].objects / 2)) {
        members[index] = id;
      }
      if (is_recorded(object) && counts_as_growth) sites[index][object.context] += object.bytes();
    }
    for (size_t index = 0; index < causes.size(); ++index) {
      const auto commonest = std::ranges::max_element(
          sites[index], {}, [](const auto& site) { return std::pair(site.second, site.first); });
      if (commonest != sites[index].end()) {
        causes[index].site = commonest->first;
      } else if (!causes[index].sites.empty()) {
        causes[index].site = causes[index].sites.front().context;
      }
    }
    return members;
  }

  void add_holder(uint32_t index, ObjectId member, Cause& cause) const {
    const auto& members = contents_[index].members;
    uint64_t max_count = 0;
    for (const auto& [type, count] : members) max_count = std::max(max_count, count);
    const HoldingPath path =
        holding_path(graph_, fields_, structures_[index].holder, member, [&](ClassId type) {
          const std::string& name = graph_.classes[type].name;
          const auto count = members.find(type);
          return count != members.end() && count->second >= 4 && count->second * 8 >= max_count &&
                 !name.starts_with("System.Collections.") && name != "System.Delegate[]";
        });
    cause.holders = {path.text};
    cause.shape = path.shape;
    if (path.shape != Shape::kCollection) return;
    if (cause.finding.sign == Finding::Sign::kBacklog) cause.shape = Shape::kBacklog;
    if (cause.type == "System.String" && cause.objects <= 4) {
      cause.shape = Shape::kBuffer;
    }
    if (cause.type == "System.Delegate[]") cause.shape = Shape::kSubscription;
    if (const Shape shape = shape_of_type(cause.type);
        shape == Shape::kWeakReferences || shape == Shape::kBuffer) {
      cause.shape = shape;
    }
  }

  std::vector<Cause> merge_indexes(std::vector<Cause> causes,
                                   const std::vector<ClassId>& types) const {
    std::vector<bool> is_merged(causes.size());
    for (uint32_t index = 0; index < causes.size(); ++index) {
      const Cause& one = causes[index];
      if (one.finding.trend != Finding::Trend::kGrowing ||
          (fields_.is_own_class(types[index]) && !is_generated_type(one.type))) {
        continue;
      }
      for (const auto& [other, references] : contents_[index].references_to) {
        Cause& into = causes[other];
        if (is_merged[other] || into.finding.trend != Finding::Trend::kGrowing ||
            references * 2 < into.objects || one.live_bytes > into.live_bytes) {
          continue;
        }
        into.holders.insert(into.holders.end(), one.holders.begin(), one.holders.end());
        into.growth_bytes += one.growth_bytes;
        into.live_bytes += one.live_bytes;
        into.sites.insert(into.sites.end(), one.sites.begin(), one.sites.end());
        is_merged[index] = true;
        break;
      }
    }
    std::vector<Cause> kept;
    for (uint32_t index = 0; index < causes.size(); ++index) {
      if (!is_merged[index]) kept.push_back(std::move(causes[index]));
    }
    return kept;
  }

  const Profile& profile_;
  const HeapGraph& graph_;
  const HolderFields& fields_;
  const std::vector<Structure>& structures_;
  std::vector<uint32_t> structure_of_;  // by holder
  std::vector<Contents> contents_;
};

}  // namespace

Amount represented_amount(const Profile& profile, const HeapObject& object) {
  const auto objects = !profile.is_sampled()
                           ? 1
                           : static_cast<uint64_t>(std::llround(
                                 objects_per_sample(object.bytes(), profile.process.sample_bytes)));
  return {objects, objects * object.bytes()};
}

std::vector<Cause> describe_structures(const Profile& profile, const HeapGraph& graph,
                                       const HolderFields& fields,
                                       const std::vector<Structure>& structures) {
  if (structures.empty()) return {};
  return Describer(profile, graph, fields, structures).describe();
}

}  // namespace heapbuddy
