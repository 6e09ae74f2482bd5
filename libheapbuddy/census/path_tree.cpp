#include "libheapbuddy/census/path_tree.h"

#include <algorithm>
#include <utility>

namespace heapbuddy {
namespace {

// Past these, objects are only summed, or a tangled heap would have a path for nearly each. The
// other half of the ids is for those sums.
constexpr size_t kMaxTypedNodes = (size_t{1} << (PathTree::kNodeBits - 1)) - 8;
constexpr uint8_t kMaxDepth = 100;
constexpr size_t kMaxLinks = 100'000;

uint64_t key_of(const RootLabel& label, const HeapType& type) {
  const uint64_t owner = label.static_owner != nullptr ? label.static_owner->key : 0;
  return key_of_step(key_of_root(label.kind, owner), key_of_name(label.name), type.key);
}

}  // namespace

PathTree::PathTree(std::span<const uint64_t> known_paths) : known_paths_(known_paths) {
  nodes_.push_back({});
}

bool PathTree::is_known(uint64_t key) const {
  return std::ranges::binary_search(known_paths_, key);
}

bool PathTree::is_known(const RootLabel& label, const HeapType& type) const {
  return is_known(key_of(label, type));
}

PathTree::NodeId PathTree::root(const RootLabel& label, const HeapType& type) {
  const uint64_t key = key_of(label, type);
  if (const Step* known = steps_.find(key)) return known->node;
  if (nodes_.size() >= kMaxTypedNodes) return overflow_of(kNoNode);
  Node node{};
  node.key = key;
  node.type = &type;
  node.field = label.name;
  node.static_owner = label.static_owner;
  node.root_kind = label.kind;
  node.tier = tier_of(label.kind, label.name);
  node.bit = 1;
  return (steps_[key] = {add(node), false}).node;
}

PathTree::Step PathTree::step(NodeId from, const HeapField& field, const HeapType& type,
                              bool only_known) {
  if (nodes_[from].type == nullptr) return {from, true};
  const uint64_t key = key_of_step(nodes_[from].key, field.key, type.key);
  if (const Step* known = steps_.find(key)) return *known;
  if (const NodeId above = recurrence_of(from, type)) return steps_[key] = {above, true};
  if (only_known && !is_known(key)) return {kNoNode, false};
  const Node& parent = nodes_[from];
  if (nodes_.size() >= kMaxTypedNodes || parent.depth == kMaxDepth) {
    return {overflow_of(from), false};
  }
  const bool has_level = !parent.type->is_plumbing && parent.level + 1U < kMaskBits;
  Node node{};
  node.key = key;
  node.type = &type;
  node.field = field.name;
  node.field_key = field.key;
  node.parent = from;
  node.root_kind = parent.root_kind;
  node.tier = parent.tier;
  node.depth = parent.depth + 1;
  node.level = parent.level + (has_level ? 1 : 0);
  node.bit = has_level ? Mask{1} << node.level : 0;
  return steps_[key] = {add(node), false};
}

// A collection inside another's element is a holder of its own, though both may be of one type. So
// plumbing recurs only within plumbing.
PathTree::NodeId PathTree::recurrence_of(NodeId from, const HeapType& type) const {
  for (NodeId id = from; id != kNoNode; id = nodes_[id].parent) {
    if (nodes_[id].type->key == type.key) return id;
    if (type.is_plumbing && !nodes_[id].type->is_plumbing) break;
  }
  return kNoNode;
}

PathTree::NodeId PathTree::overflow_of(NodeId parent) {
  if (nodes_[parent].overflow != kNoNode) return nodes_[parent].overflow;
  Node node{};
  node.parent = parent;
  node.tier = nodes_[parent].tier;
  node.depth = parent != kNoNode ? nodes_[parent].depth + 1 : 0;
  node.level = nodes_[parent].level;
  const NodeId id = add(node);
  return nodes_[parent].overflow = id;
}

// Without memory the latest node stands in, and failed() spoils the result.
PathTree::NodeId PathTree::add(const Node& node) {
  nodes_.push_back(node);
  return nodes_.size() - 1;
}

PathTree::Link& PathTree::link(NodeId from, const HeapField& field, NodeId to) {
  const uint64_t key = key_of_step(from, field.key, to);
  const bool is_listed = links_.size() < kMaxLinks || links_.find(key) != nullptr;
  Link& link = is_listed ? links_[key] : unlisted_link_;
  if (link.from != from || link.to != to) {
    link = {from, to, field.name, shared_levels(from, to), 0, 0};
  }
  return link;
}

PathTree::Mask PathTree::shared_levels(NodeId one, NodeId other) const {
  while (one != other && one != kNoNode && other != kNoNode) {
    NodeId& deeper = nodes_[one].depth >= nodes_[other].depth ? one : other;
    deeper = nodes_[deeper].parent;
  }
  return one == other && one != kNoNode ? (Mask{2} << nodes_[one].level) - 1 : 0;
}

void PathTree::pass_retained_up(NodeId id) {
  const uint64_t bytes = std::exchange(nodes_[id].pending_bytes, 0);
  Mask mask = bytes != 0 ? nodes_[id].pending_mask : 0;
  for (; mask != 0 && id != kNoNode; id = nodes_[id].parent) {
    if ((mask & nodes_[id].bit) != 0) nodes_[id].retained_bytes += bytes;
    mask &= ~nodes_[id].bit;
  }
}

void PathTree::settle_retained() {
  for (NodeId id = 1; id < end(); ++id) pass_retained_up(id);
}

}  // namespace heapbuddy
