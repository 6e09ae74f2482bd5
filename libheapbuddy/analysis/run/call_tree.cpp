#include "libheapbuddy/analysis/run/call_tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

namespace heapbuddy {
namespace {

using Kind = CallTreeNode::Kind;

// Bytes and objects being split into branches. Bottom up they are one site's, and `stack` is the
// part of its backtrace not yet placed. Top down they are all that was allocated within `stack`.
struct Flow {
  StackId stack = kEmptyStack;
  TypeId type = 0;
  uint64_t objects = 0;
  uint64_t bytes = 0;
};

struct Branch {
  CallTreeNode node;
  std::vector<Flow> flows;
};

using Branches = std::map<std::pair<Kind, uint32_t>, Branch>;

Kind kind_of_root(StackId root) {
  return root == kTruncatedStack  ? Kind::kTruncated
         : root == kOverflowStack ? Kind::kOverflow
                                  : Kind::kNoCaller;
}

// For each frame, the first that reads the same: a line may call from several places.
std::vector<FrameId> first_alike(const Symbols& symbols) {
  std::map<std::tuple<std::string_view, FileId, uint32_t>, FrameId> seen;
  std::vector<FrameId> first;
  for (FrameId id = 0; id < symbols.frame_count(); ++id) {
    const FrameDefinition& frame = symbols.frame(id);
    first.push_back(
        seen.try_emplace({symbols.method_name_of(id), frame.file, frame.line}, id).first->second);
  }
  return first;
}

class TreeBuilder {
 public:
  TreeBuilder(const Profile& profile, const CallTreeOptions& options)
      : symbols_(profile.symbols), options_(options), first_alike_(first_alike(symbols_)) {
    const SiteMatcher matcher(symbols_, options.match);
    for (const auto& [type, stack, counters] : sites_of(profile, options.charging)) {
      const Flow site =
          options.allocated
              ? Flow{stack, type, counters.allocated_objects, counters.allocated_bytes}
              : Flow{stack, type, counters.live_objects, counters.live_bytes};
      if (site.bytes == 0 || !matcher.matches(type, stack)) continue;
      sites_.push_back(site);
      root_.objects += site.objects;
      root_.bytes += site.bytes;
    }
  }

  CallTreeNode build() && {
    Branches branches;
    if (options_.top_down) {
      index_callees();
      split_top_down(kEmptyStack, branches);
      for (const StackId root : {kTruncatedStack, kOverflowStack}) {
        if (within_[root].bytes > 0) add(branches, kind_of_root(root), 0, within_[root]);
      }
    } else {
      for (const Flow& site : sites_) split_bottom_up(site, branches);
    }
    add_children(root_, std::move(branches), 1);
    return std::move(root_);
  }

 private:
  bool is_hidden(StackId stack) const { return symbols_.is_wrapper(symbols_.stack(stack).frame); }

  void index_callees() {
    within_.resize(symbols_.stack_count());
    for (const Flow& site : sites_) {
      own_.emplace(site.stack, &site);
      within_[site.stack].objects += site.objects;
      within_[site.stack].bytes += site.bytes;
    }
    // A caller's id is always the lower, so each stack is whole before it is added to its caller.
    for (auto stack = static_cast<StackId>(within_.size()); stack-- > 0;) {
      within_[stack].stack = stack;
      if (stack < kFirstStack || within_[stack].bytes == 0) continue;
      const StackId caller = symbols_.stack(stack).caller;
      within_[caller].objects += within_[stack].objects;
      within_[caller].bytes += within_[stack].bytes;
      callees_.emplace(caller, stack);
    }
  }

  void add(Branches& branches, Kind kind, uint32_t id, const Flow& flow) const {
    Branch& branch = branches[{kind, id}];
    CallTreeNode& node = branch.node;
    if (branch.flows.empty()) {
      node.kind = kind;
      if (kind == Kind::kFrame) node.frame = id;
      if (kind == Kind::kType || !options_.top_down) node.type = flow.type;
    } else if (node.type != flow.type) {
      node.type.reset();
    }
    node.objects += flow.objects;
    node.bytes += flow.bytes;
    branch.flows.push_back(flow);
  }

  void split_bottom_up(Flow flow, Branches& branches) const {
    while (flow.stack >= kFirstStack) {
      const StackId stack = std::exchange(flow.stack, symbols_.stack(flow.stack).caller);
      if (is_hidden(stack)) continue;
      add(branches, Kind::kFrame, first_alike_[symbols_.stack(stack).frame], flow);
      return;
    }
    add(branches, kind_of_root(flow.stack), 0, flow);
  }

  void split_top_down(StackId stack, Branches& branches) const {
    for (auto [own, end] = own_.equal_range(stack); own != end; ++own) {
      add(branches, Kind::kType, own->second->type, *own->second);
    }
    for (auto [call, end] = callees_.equal_range(stack); call != end; ++call) {
      const StackId callee = call->second;
      if (is_hidden(callee)) {
        split_top_down(callee, branches);
      } else {
        add(branches, Kind::kFrame, first_alike_[symbols_.stack(callee).frame], within_[callee]);
      }
    }
  }

  void grow(CallTreeNode& node, std::vector<Flow> flows, size_t level) const {
    if (node.kind == Kind::kType || (!options_.top_down && node.kind != Kind::kFrame)) return;
    Branches branches;
    for (const Flow& flow : flows) {
      options_.top_down ? split_top_down(flow.stack, branches) : split_bottom_up(flow, branches);
    }
    flows = std::vector<Flow>();  // or a deep tree would hold a copy for each level
    if (branches.size() == 1 && branches.begin()->first.first == Kind::kNoCaller) return;
    add_children(node, std::move(branches), level + 1);
  }

  void add_children(CallTreeNode& parent, Branches branches, size_t level) const {
    CallTreeNode merged;
    merged.kind = Kind::kMerged;
    for (auto& [key, branch] : branches) {
      CallTreeNode& node = branch.node;
      if (100 * static_cast<double>(node.bytes) <
          options_.threshold_percent * static_cast<double>(root_.bytes)) {
        ++merged.places;
        merged.objects += node.objects;
        merged.bytes += node.bytes;
        continue;
      }
      if (level < options_.depth) grow(node, std::move(branch.flows), level);
      parent.children.push_back(std::move(node));
    }
    std::stable_sort(parent.children.begin(), parent.children.end(),
                     [](const auto& one, const auto& other) { return one.bytes > other.bytes; });
    if (merged.places > 0) parent.children.push_back(std::move(merged));
  }

  const Symbols& symbols_;
  const CallTreeOptions& options_;
  std::vector<FrameId> first_alike_;
  std::vector<Flow> sites_;
  CallTreeNode root_;

  // Top down only.
  std::vector<Flow> within_;  // by stack
  std::multimap<StackId, const Flow*> own_;
  std::multimap<StackId, StackId> callees_;
};

}  // namespace

CallTreeNode build_call_tree(const Profile& profile, const CallTreeOptions& options) {
  return TreeBuilder(profile, options).build();
}

}  // namespace heapbuddy
