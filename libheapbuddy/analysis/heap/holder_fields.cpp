#include "libheapbuddy/analysis/heap/holder_fields.h"

#include <algorithm>

#include "libheapbuddy/base/framework.h"
#include "libheapbuddy/format/age_bands.h"

namespace heapbuddy {
namespace {

// Past these, objects stay with the holder above, or a tangled heap would have one for each object.
constexpr size_t kMaxHolders = 20'000;
constexpr uint32_t kMaxDepth = 16;

// A reference to an object that is older by this share of the run is taken for a back pointer.
constexpr double kBackPointerAge = 0.1;

// A dump of version 1 has no assemblies. A namespace is then the best guess at one.
bool is_own(const HeapClass& one, const OwnCode& own_code) {
  if (one.kind != ClassKind::kInstance) return false;
  return one.assembly.empty() ? !is_framework_assembly(one.name) : own_code.includes(one.assembly);
}

}  // namespace

HolderFields::HolderFields(const HeapGraph& graph, const OwnCode& own_code)
    : graph_(graph), tree_(graph), holder_of_(graph.size(), kNone) {
  for (const HeapClass& one : graph.classes) is_own_class_.push_back(is_own(one, own_code));
  find_paths();
  for (const ObjectId object : tree_.order()) {
    const auto [from, index] = tree_.arrival_at(object);
    if (from == kNoObject) {
      holder_of_[object] = holder_of_root(graph.roots[index]);
      continue;
    }
    const Id above = holder_of_[from];
    const ClassId type = graph.class_of(from).type;
    const bool is_named = is_own_class_[type] && type != graph.class_of(object).type;
    holder_of_[object] =
        is_named ? holder_beneath(above, uint64_t{type} << 32 | graph.edges[index].quarter_offset,
                                  holders_[above].root_kind)
                 : above;
  }
}

std::string HolderFields::key_of(Id id) const {
  const Holder& holder = holders_[id];
  const auto which = static_cast<uint32_t>(holder.label);
  if (holder.parent != kNone) {
    return graph_.classes[owner_of(id)].name + " " + std::to_string(which);
  }
  if (holder.root_kind == RootKind::kStatic) return graph_.root_places[which].text;
  const std::string kind = std::to_string(static_cast<int>(holder.root_kind));
  return holder.root_kind == RootKind::kFinalizerQueue ? kind
                                                       : kind + " " + graph_.classes[which].name;
}

// Statics explain the most, so they come first, then the other lasting roots. A stack may point
// into the middle of a structure, so its oldest objects come first, one at a time.
void HolderFields::find_paths() {
  const auto priority = [this](ObjectId holder, ObjectId target) {
    return priority_of(holder, target);
  };
  const auto roots_of = [&](RootKind first, RootKind last) {
    std::vector<uint32_t> roots;
    for (uint32_t index = 0; index < graph_.roots.size(); ++index) {
      const RootKind kind = graph_.root_places[graph_.roots[index].place].kind;
      if (kind >= first && kind <= last) roots.push_back(index);
    }
    return roots;
  };
  const auto grow_from = [&](const std::vector<uint32_t>& roots) {
    for (const uint32_t root : roots) tree_.add_root(root);
    tree_.grow(priority);
  };
  grow_from(roots_of(RootKind::kStatic, RootKind::kStatic));
  grow_from(roots_of(RootKind::kThreadStatic, RootKind::kRuntime));
  tree_.grow_rest(priority);

  std::vector<uint32_t> on_stacks = roots_of(RootKind::kStack, RootKind::kStack);
  std::ranges::stable_sort(on_stacks, {}, [&](uint32_t root) {
    return +graph_.objects[graph_.roots[root].object].age_band;
  });
  for (const uint32_t root : on_stacks) grow_from({root});
  tree_.grow_rest(priority);

  grow_from(roots_of(RootKind::kFinalizerQueue, RootKind::kLast));
  tree_.grow_rest(priority);
}

// A new object often points back to the old one that owns it. Following that first would make the
// latest request the holder of the whole server.
SpanningTree::Priority HolderFields::priority_of(ObjectId holder, ObjectId target) const {
  using enum SpanningTree::Priority;
  const HeapObject& from = graph_.objects[holder];
  const HeapObject& to = graph_.objects[target];
  if (graph_.classes[from.class_id].kind == ClassKind::kArray) return kInTurn;
  if (from.context != kNoContext && to.context != kNoContext &&
      kAgeBandEdges[from.age_band] > kAgeBandEdges[to.age_band] + kBackPointerAge) {
    return kLast;
  }
  if (from.class_id != to.class_id || !is_own_class_[from.class_id]) return kInTurn;
  // The elements of a collection belong to it, even if they also link to each other.
  const ObjectId above = tree_.arrival_at(holder).holder;
  return above == kNoObject || is_own_class_[graph_.objects[above].class_id] ? kAtOnce : kInTurn;
}

// All threads' stacks are one place, and so are their statics. Roots without a name are told apart
// by their object's type.
HolderFields::Id HolderFields::holder_of_root(const Root& root) {
  const RootKind kind = graph_.root_places[root.place].kind;
  const uint32_t which = kind == RootKind::kStatic           ? root.place
                         : kind == RootKind::kFinalizerQueue ? 0
                                                             : graph_.class_of(root.object).type;
  return holder_beneath(kNone, uint64_t{static_cast<uint8_t>(kind)} << 32 | which, kind);
}

HolderFields::Id HolderFields::holder_beneath(Id parent, uint64_t label, RootKind root_kind) {
  if (const auto known = ids_.find({parent, label}); known != ids_.end()) return known->second;
  const bool is_root = parent == kNone;
  if (!is_root && (holders_.size() >= kMaxHolders || holders_[parent].depth == kMaxDepth)) {
    return parent;
  }
  Id id = parent;
  while (id != kNone && (holders_[id].parent == kNone || holders_[id].label != label)) {
    id = holders_[id].parent;
  }
  if (id == kNone) {
    id = holders_.size();
    holders_.push_back({parent, label, is_root ? 0 : holders_[parent].depth + 1, root_kind});
  }
  return ids_[{parent, label}] = id;
}

}  // namespace heapbuddy
