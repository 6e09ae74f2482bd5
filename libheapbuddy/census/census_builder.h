#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "libheapbuddy/census/census_writer.h"
#include "libheapbuddy/census/path_tree.h"
#include "libheapbuddy/format/age_bands.h"

namespace heapbuddy {

// An object as its heap names it. Its number is another matter: those have no gaps.
using HeapHandle = uint32_t;

struct HeapRoot {
  HeapHandle object;
  uint32_t label;
};

// Takes a census of a heap: the module's of the real one, and the analyzer's of a dump. Each object
// is given to one path. Where it has several, these rules choose the same one each time:
//
//  1. an earlier tier of roots, and statics before other lasting roots;
//  2. a path without a back pointer, by which a new object leads to a far older one;
//  3. a path that the previous census listed;
//  4. the shortest path, and then the first by name.
//
// It takes six bytes for each object, and four more for each that has references. Safe in a pause.
//
// A Heap has size(), roots(), label(index), thread_statics(), number_of(object), type_of(object),
// bytes_of(object), is_leaf(object), add_states(object, states), and
//   for_each_reference(object, visit(field, target))
//   for_each_origin(visit(object, context, age_band, amount))
template <class Heap>
class CensusBuilder {
 public:
  CensusBuilder(Heap& heap, std::span<const uint64_t> known_paths)
      : heap_(heap), tree_(known_paths) {}

  // Returns as CensusWriter::finish() does, or nothing if memory ran out.
  std::optional<ByteBuffer> build(CensusHead& head) {
    if (!states_.extend_to(heap_.size()) || tree_.failed()) return std::nullopt;
    heap_.for_each_origin([&](HeapHandle object, ContextId, uint8_t age_band, Amount) {
      state_of(object).age_band = age_band + 1;
    });
    assign_objects();
    if (failed()) return std::nullopt;
    spread_sharing();
    tree_.settle_retained();
    CensusWriter writer(tree_, heap_.thread_statics(), head.trigger);
    if (failed() || writer.failed()) return std::nullopt;
    heap_.for_each_origin([&](HeapHandle object, ContextId context, uint8_t band, Amount amount) {
      writer.add_origin(state_of(object).node, context, band, amount);
    });
    ByteBuffer entries = writer.finish(head);
    if (writer.failed()) return std::nullopt;
    return entries;
  }

 private:
  using NodeId = PathTree::NodeId;
  using Mask = PathTree::Mask;

  // Which references a round follows. Each round follows those of the rounds before it too.
  enum class Round { kKnownPaths, kNewPaths, kBackPointers };

  // A reference to an object that is older by this share of the run is taken for a back pointer.
  static constexpr double kBackPointerAge = 0.1;

  struct [[gnu::packed]] State {
    uint64_t node : PathTree::kNodeBits;
    uint64_t mask : PathTree::kMaskBits;
    uint64_t age_band : 6;  // plus one; 0 if unknown
    uint64_t is_stale : 1;  // its mask has shrunk, and those of its targets may have to
  };
  static_assert(sizeof(State) == 6);

  struct RankedRoot {
    uint32_t index;
    RootTier tier;
    bool is_known;
    uint8_t rank;
  };

  State& state_of(HeapHandle object) { return states_[heap_.number_of(object)]; }

  bool failed() const {
    return tree_.failed() || roots_.failed() || queue_.failed() || chain_.failed() ||
           new_paths_.failed() || back_pointers_.failed() || stale_.failed();
  }

  // A stack may point into the middle of a structure, so its roots are taken one at a time: the
  // oldest first, and plumbing last. Otherwise they stay in the heap's order, outermost first.
  void rank_roots() {
    const std::span<const HeapRoot> roots = heap_.roots();
    for (uint32_t index = 0; index < roots.size(); ++index) {
      const RootLabel& label = heap_.label(roots[index].label);
      const HeapType& type = heap_.type_of(roots[index].object);
      const RootTier tier = tier_of(label.kind, label.name);
      const bool is_known = tree_.is_known(label, type);
      const unsigned rank = tier != RootTier::kStack
                                ? static_cast<unsigned>(label.kind)
                                : (type.is_plumbing ? 128U : 0U) + (is_known ? 0U : 64U) +
                                      state_of(roots[index].object).age_band;
      roots_.push_back({index, tier, is_known, static_cast<uint8_t>(rank)});
    }
    std::ranges::sort(roots_, [&](const RankedRoot& one, const RankedRoot& other) {
      if (one.tier != other.tier || one.rank != other.rank) {
        return std::tie(one.tier, one.rank) < std::tie(other.tier, other.rank);
      }
      if (roots[one.index].label == roots[other.index].label) return one.index < other.index;
      return std::tuple_cat(names_of(roots[one.index]), std::tie(one.index)) <
             std::tuple_cat(names_of(roots[other.index]), std::tie(other.index));
    });
  }

  std::tuple<std::string_view, std::string_view> names_of(HeapRoot root) const {
    const RootLabel& label = heap_.label(root.label);
    return {label.static_owner != nullptr ? std::string_view(label.static_owner->name) : "",
            label.name};
  }

  void assign_objects() {
    rank_roots();
    for (const RankedRoot* first = roots_.begin(); first != roots_.end() && !failed();) {
      const RankedRoot* last = first;
      while (last != roots_.end() && last->tier == first->tier) ++last;
      assign_tier({std::exchange(first, last), last});
    }
  }

  void assign_tier(std::span<const RankedRoot> roots) {
    for (const Round round : {Round::kKnownPaths, Round::kNewPaths}) {
      if (round == Round::kKnownPaths && !tree_.has_known_paths()) continue;
      if (failed()) return;
      round_ = round;
      for (const HeapHandle holder : std::exchange(new_paths_, {})) expand(holder, true);
      for (size_t index = 0; index < roots.size(); ++index) {
        const RankedRoot& root = roots[index];
        const bool is_early = root.is_known && tree_.has_known_paths();
        if (is_early == (round == Round::kKnownPaths)) add_root(heap_.roots()[root.index]);
        const bool ends_statics = root.rank == static_cast<unsigned>(RootKind::kStatic) &&
                                  index + 1 < roots.size() && roots[index + 1].rank != root.rank;
        if (root.tier == RootTier::kStack || ends_statics) drain_queue();
      }
      drain_queue();
    }
    while (!back_pointers_.empty() && !failed()) {
      round_ = Round::kBackPointers;
      for (const HeapHandle holder : std::exchange(back_pointers_, {})) expand(holder, true);
      round_ = Round::kNewPaths;
      drain_queue();
    }
  }

  void add_root(HeapRoot root) {
    const RootLabel& label = heap_.label(root.label);
    State& state = state_of(root.object);
    if (state.node != PathTree::kNoNode &&
        tree_[state.node].tier != tier_of(label.kind, label.name)) {
      return;
    }
    const NodeId node = tree_.root(label, heap_.type_of(root.object));
    if (state.node == PathTree::kNoNode) {
      assign(root.object, state, node, tree_[node].bit, queue_);
    } else {
      restrict(root.object, state, node == state.node ? tree_[node].bit : 0);
    }
  }

  void drain_queue() {
    for (size_t next = 0; (next < queue_.size() || !chain_.empty()) && !failed();) {
      const HeapHandle holder = chain_.empty() ? queue_[next++] : take_last(chain_);
      expand(holder, false);
    }
    queue_.clear();
  }

  static HeapHandle take_last(MappedVector<HeapHandle>& objects) {
    const HeapHandle last = *(objects.end() - 1);
    objects.truncate(objects.size() - 1);
    return last;
  }

  // `is_again` says that the references to objects which had a path then are counted already.
  void expand(HeapHandle holder, bool is_again) {
    const State from = state_of(holder);
    const HeapType& type = heap_.type_of(holder);
    bool has_new_path = false;
    bool has_back_pointer = false;
    heap_.for_each_reference(holder, [&](const HeapField& field, HeapHandle target) {
      State& state = state_of(target);
      if (state.node != PathTree::kNoNode) return share(from, field, target, state, !is_again);
      if (round_ < Round::kBackPointers && is_back_pointer(type, from, state)) {
        has_back_pointer = true;
        return;
      }
      const auto [node, is_recurrence] =
          tree_.step(from.node, field, heap_.type_of(target), round_ == Round::kKnownPaths);
      has_new_path |= node == PathTree::kNoNode;
      if (node == PathTree::kNoNode) return;
      if (!is_recurrence) return assign(target, state, node, from.mask | tree_[node].bit, queue_);
      PathTree::Link& link = tree_.link(from.node, field, node);
      ++link.references;
      ++link.first_references;
      // A chain stays with the first to reach it, unless a collection holds its links.
      const bool is_chain = node == from.node && !type.is_plumbing && tree_[node].bit != 0;
      assign(target, state, node, from.mask & link.passed, is_chain ? chain_ : queue_);
    });
    if (has_new_path) {
      new_paths_.push_back(holder);
    } else if (has_back_pointer) {
      back_pointers_.push_back(holder);
    }
  }

  // A collection's array is newer than its oldest elements, and still their holder.
  static bool is_back_pointer(const HeapType& type, State from, State to) {
    return from.age_band > to.age_band && to.age_band != 0 && !type.name.ends_with(']') &&
           kAgeBandEdges[from.age_band - 1] > kAgeBandEdges[to.age_band - 1] + kBackPointerAge;
  }

  void assign(HeapHandle object, State& state, NodeId node, Mask mask,
              MappedVector<HeapHandle>& pending) {
    state.node = node;
    state.mask = mask;
    const uint64_t bytes = heap_.bytes_of(object);
    tree_[node].own += {1, bytes};
    tree_.add_retained(node, mask, bytes);
    heap_.add_states(object, tree_[node].states);
    if (!heap_.is_leaf(object)) pending.push_back(object);
  }

  // For a reference to an object that has its path.
  void share(State from, const HeapField& field, HeapHandle target, State& state, bool is_counted) {
    if (tree_[state.node].tier < tree_[from.node].tier) return;
    if (tree_.is_step(from.node, field, state.node)) {
      return restrict(target, state, from.mask | tree_[state.node].bit);
    }
    PathTree::Link& link = tree_.link(from.node, field, state.node);
    if (is_counted) ++link.references;
    restrict(target, state, from.mask & link.passed);
  }

  void restrict(HeapHandle object, State& state, Mask mask) {
    const Mask lost = state.mask & ~mask;
    if (lost == 0) return;
    const uint64_t bytes = heap_.bytes_of(object);
    tree_.add_retained(state.node, lost, -bytes);
    state.mask &= mask;
    if (state.is_stale != 0 || heap_.is_leaf(object)) return;
    state.is_stale = 1;
    stale_.push_back(object);
  }

  // What a shared object holds is shared too.
  void spread_sharing() {
    queue_ = {};
    while (!stale_.empty() && !failed()) {
      const HeapHandle holder = take_last(stale_);
      State& from = state_of(holder);
      from.is_stale = 0;
      heap_.for_each_reference(holder, [&](const HeapField& field, HeapHandle target) {
        share(from, field, target, state_of(target), false);
      });
    }
  }

  Heap& heap_;
  PathTree tree_;
  MappedVector<State> states_;  // by number
  MappedVector<RankedRoot> roots_;
  Round round_ = Round::kKnownPaths;
  MappedVector<HeapHandle> queue_;
  MappedVector<HeapHandle> chain_;
  // Holders with references that wait for a later round.
  MappedVector<HeapHandle> new_paths_;
  MappedVector<HeapHandle> back_pointers_;
  MappedVector<HeapHandle> stale_;
};

}  // namespace heapbuddy
