#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "libheapbuddy/base/mapped_map.h"
#include "libheapbuddy/census/heap_type.h"
#include "libheapbuddy/format/census_records.h"

namespace heapbuddy {

// Stacks and the finalizer queue soon let go. So an object belongs to the first tier of roots that
// reaches it, and later tiers do not count as holding it.
enum class RootTier : uint8_t { kLasting, kStack, kUnreachable };

constexpr RootTier tier_of(RootKind kind, std::string_view name) {
  return kind > RootKind::kStack || name == kNoPathRoot ? RootTier::kUnreachable
         : kind == RootKind::kStack                     ? RootTier::kStack
                                                        : RootTier::kLasting;
}

// The paths that a census has found so far, with their sums. Safe in a pause.
class PathTree {
 public:
  using NodeId = uint32_t;
  static constexpr NodeId kNoNode = 0;
  static constexpr unsigned kNodeBits = 18;

  // The fields on a path that are not plumbing have levels, from 0 for the root. An object's mask
  // has a bit for each such field that every way to the object passes through.
  using Mask = uint32_t;
  static constexpr unsigned kMaskBits = 23;

  struct Node {
    uint64_t key;
    const HeapType* type;  // null for whatever lies beneath the parent, once the tree is full
    std::string_view field;
    uint64_t field_key;
    const HeapType* static_owner;
    NodeId parent;
    NodeId overflow;  // its child without a type
    RootKind root_kind;
    RootTier tier;
    uint8_t depth;
    uint8_t level;  // of its own field, or of the latest above it that is not plumbing
    Mask bit;       // 0 if its own field has no level
    Amount own;
    uint64_t retained_bytes;
    MemberStates states;
    // Most neighbours have the same mask, so their bytes are passed up together.
    Mask pending_mask;
    uint64_t pending_bytes;
  };

  struct Step {
    NodeId node;
    bool is_recurrence;  // the node is the holder's own, or one above it
  };

  struct Link {
    NodeId from;
    NodeId to;
    std::string_view field;
    Mask passed;  // the bits of the holder's mask that still count for the target
    uint64_t references;
    uint64_t first_references;
  };

  // `known_paths` has the keys of the previous census, in order.
  explicit PathTree(std::span<const uint64_t> known_paths);

  bool has_known_paths() const { return !known_paths_.empty(); }
  bool is_known(const RootLabel& label, const HeapType& type) const;
  NodeId root(const RootLabel& label, const HeapType& type);
  // With `only_known` the node is kNoNode for a path that the previous census lacked.
  Step step(NodeId from, const HeapField& field, const HeapType& type, bool only_known);

  // Whether objects of `to` are found through that field of `from`.
  bool is_step(NodeId from, const HeapField& field, NodeId to) const {
    return nodes_[to].parent == from &&
           (nodes_[to].field_key == field.key || nodes_[to].type == nullptr);
  }
  // For any other reference. It lasts until the next call.
  Link& link(NodeId from, const HeapField& field, NodeId to);

  // `bytes` may be negative, in two's complement.
  void add_retained(NodeId id, Mask mask, uint64_t bytes) {
    Node& node = nodes_[id];
    if (node.pending_mask != mask) pass_retained_up(id);
    node.pending_mask = mask;
    node.pending_bytes += bytes;
  }
  // Call it once every object has been added.
  void settle_retained();

  Node& operator[](NodeId id) { return nodes_[id]; }
  const Node& operator[](NodeId id) const { return nodes_[id]; }
  // Ids run from 1 to below this, each after its parent's.
  NodeId end() const { return nodes_.size(); }
  const MappedMap<Link>& links() const { return links_; }
  bool failed() const { return nodes_.failed() || steps_.failed() || links_.failed(); }

 private:
  bool is_known(uint64_t key) const;
  NodeId recurrence_of(NodeId from, const HeapType& type) const;
  NodeId overflow_of(NodeId parent);
  NodeId add(const Node& node);
  Mask shared_levels(NodeId one, NodeId other) const;
  void pass_retained_up(NodeId id);

  std::span<const uint64_t> known_paths_;
  MappedVector<Node> nodes_;
  MappedMap<Step> steps_;  // by the key that the path would have if nothing recurred
  MappedMap<Link> links_;
  Link unlisted_link_{};
};

}  // namespace heapbuddy
