#include "profiler/symbols/call_paths.h"

#include <algorithm>
#include <new>

#include "libheapbuddy/format/limits.h"

namespace heapbuddy {
namespace {

// How many paths may repeat a method before its recursion becomes a set. This is enough for nested
// queries and pipelines.
constexpr uint32_t kMaxRepeats = 64;

// A recursion through eight methods stays exact, unless the run has very many recursions.
constexpr uint32_t kSetsPerRecursion = 256;
constexpr uint32_t kSetsPerLateRecursion = 16;
constexpr size_t kEarlySets = 4096;

}  // namespace

CallPaths::CallPaths(NameTable& names, size_t max_steps) : names_(names), max_steps_(max_steps) {
  for (PathId root = 0; root < kFirstStack; ++root) {
    nodes_.push_back(Node{root, kUnlistedFrame, Role::kFirstCall, kUnlistedMethod, root});
  }
  if (nodes_.failed()) throw std::bad_alloc();
}

PathId CallPaths::extend(PathId caller, FrameId frame) {
  if (const std::optional<PathId> known = find(caller, frame)) return *known;
  if (is_full() || caller == kOverflowStack || frame == kUnlistedFrame) return kOverflowStack;
  const PathId path = fold(caller, frame);
  if (!is_full()) steps_.set(pair_key(caller, frame), uint64_t{path} + 1);
  return path;
}

PathId CallPaths::fold(PathId caller, FrameId frame) {
  if (const std::optional<PathId> shorter = drop_repeated_cycle(caller, frame)) return *shorter;
  const MethodId method = names_.method_of(frame);
  bool is_repeat = false;
  bool is_in_set = false;
  bool has_recursed = false;
  for (PathId path = caller; can_fold(frame, path); path = nodes_[path].caller) {
    const Node& node = nodes_[path];
    is_repeat |= node.method == method;
    is_in_set |= node.method == method && node.is_in_set();
    has_recursed |= node.role != Role::kFirstCall;
  }
  // The first repeat on a path is always kept, as a helper may be nested once in any number of
  // places. Mutual recursion is the exception: its orders multiply before any method repeats, so a
  // call counts as deep when its two callers are known to recurse.
  const auto is_recursive = [&](PathId path) {
    return can_fold(frame, path) && has_spent_repeats(nodes_[path].method);
  };
  const bool is_deep =
      (is_repeat && has_recursed) || (is_recursive(caller) && is_recursive(nodes_[caller].caller));
  if (is_in_set || (is_deep && has_spent_repeats(method))) return fold_into_set(caller, frame);
  if (!is_repeat) return append(caller, frame, Role::kFirstCall);
  if (method >= repeats_.size()) repeats_.resize(method + 1);
  ++repeats_[method];
  return append(caller, frame, Role::kRepeat);
}

bool CallPaths::can_fold(FrameId frame, PathId node) const {
  return node >= kFirstStack &&
         (!names_.is_in_framework(frame) || names_.is_in_framework(nodes_[node].frame));
}

std::optional<PathId> CallPaths::drop_repeated_cycle(PathId caller, FrameId frame) {
  std::vector<Node> calls = {Node{caller, frame, Role::kFirstCall, names_.method_of(frame), 0}};
  for (PathId path = caller; path >= kFirstStack && !nodes_[path].is_in_set();
       path = nodes_[path].caller) {
    calls.push_back(nodes_[path]);
    if (calls.size() % 2 != 0) continue;
    const std::span inner = std::span(calls).first(calls.size() / 2);
    if (!std::ranges::equal(inner, std::span(calls).last(inner.size()), {}, &Node::method,
                            &Node::method)) {
      continue;
    }
    PathId shorter = calls.back().caller;
    for (auto call = inner.rbegin(); call != inner.rend(); ++call) {
      shorter = extend(shorter, call->frame);
    }
    return shorter;
  }
  return std::nullopt;
}

PathId CallPaths::fold_into_set(PathId caller, FrameId frame) {
  const MethodId method = names_.method_of(frame);
  // As a framework method, the marker is never taken for the program's own line.
  const MethodId marker = names_.method_named(kRecursionMarker, "mscorlib");
  PathId outer = caller;
  for (PathId path = caller; can_fold(frame, path); path = nodes_[path].caller) {
    if (nodes_[path].method == method) outer = nodes_[path].caller;
  }
  // Adjacent recursion joins the set, or each way into it would get a set of its own.
  while (can_fold(frame, outer) &&
         (nodes_[outer].role != Role::kFirstCall || has_spent_repeats(nodes_[outer].method))) {
    outer = nodes_[outer].caller;
  }
  std::set<MethodId> members;
  std::set<MethodId> possible;
  for (PathId path = caller; path != outer; path = nodes_[path].caller) {
    (nodes_[path].role == Role::kPossible ? possible : members).insert(nodes_[path].method);
  }
  for (PathId path = outer; path >= kFirstStack; path = nodes_[path].caller) {
    if (nodes_[path].role != Role::kPossible) members.erase(nodes_[path].method);
  }
  members.erase(method);
  members.erase(marker);
  Recursion& recursion = recursions_[outer];
  if (std::erase_if(members, [&](MethodId member) { return recursion.common.contains(member); }) >
      0) {
    possible.insert(recursion.common.begin(), recursion.common.end());
  }

  const size_t known_nodes = nodes_.size();
  PathId path = outer;
  for (const MethodId member : possible) {
    path = append(path, names_.frame_at(names_.possible_call_of(member), "", 0), Role::kPossible);
    if (path >= kFirstStack) nodes_[path].method = member;
  }
  for (const MethodId member : members) {
    path = append(path, names_.frame_at(member, "", 0), Role::kUnordered);
  }
  if (path != outer) path = append(path, names_.frame_at(marker, "", 0), Role::kUnordered);
  if (nodes_.size() > known_nodes) count_set(recursion, members);
  return append(path, frame, Role::kFirstCall);
}

// Counts a new set of a recursion. At the limit, the methods that were in many of its sets become
// common; rare ones stay exact.
void CallPaths::count_set(Recursion& recursion, const std::set<MethodId>& members) {
  for (const MethodId member : members) ++recursion.appearances[member];
  if (++recursion.recent_sets <=
      (++set_count_ < kEarlySets ? kSetsPerRecursion : kSetsPerLateRecursion)) {
    return;
  }
  uint32_t max = 0;
  for (const auto& [member, sets] : recursion.appearances) max = std::max(max, sets);
  for (const auto& [member, sets] : recursion.appearances) {
    if (sets >= max / 8) recursion.common.insert(member);
  }
  recursion.appearances.clear();
  recursion.recent_sets = 0;
}

// Returns the child node, and creates it if needed. `steps_` has a first call under its plain
// frame. Other roles have their own keys, because the plain step may fold to a different path.
PathId CallPaths::append(PathId caller, FrameId frame, Role role) {
  const FrameId key = frame | static_cast<uint32_t>(role) << 22;
  if (const std::optional<PathId> known = find(caller, key)) return *known;
  if (is_full() || caller == kOverflowStack || frame == kUnlistedFrame) return kOverflowStack;
  const PathId path = nodes_.size();
  nodes_.push_back(Node{caller, frame, role, names_.method_of(frame), 0});
  if (nodes_.failed()) throw std::bad_alloc();
  steps_.set(pair_key(caller, key), uint64_t{path} + 1);
  return path;
}

bool CallPaths::has_spent_repeats(MethodId method) const {
  return method < repeats_.size() && repeats_[method] >= kMaxRepeats;
}

PathId CallPaths::cut_to_depth(PathId path, uint32_t depth) {
  std::vector<FrameId> innermost;
  PathId rest = path;
  for (; rest >= kFirstStack && depth > 0 && innermost.size() < kMaxStackDepth;
       rest = nodes_[rest].caller) {
    innermost.push_back(nodes_[rest].frame);
    if (nodes_[rest].role != Role::kPossible) --depth;
  }
  if (rest < kFirstStack) return path;
  PathId cut = kTruncatedStack;
  for (auto frame = innermost.rbegin(); frame != innermost.rend(); ++frame) {
    cut = append(cut, *frame, Role::kFirstCall);
  }
  return cut;
}

StackId CallPaths::define_stack(PathId path) {
  if (path < kFirstStack || nodes_[path].stack != 0) return nodes_[path].stack;
  return nodes_[path].stack = define_stack(define_stack(nodes_[path].caller), nodes_[path].frame);
}

StackId CallPaths::define_stack(StackId caller, FrameId frame) {
  new_stacks_.add({caller, frame});
  return stack_count_++;
}

void CallPaths::move_definitions_to(ByteBuffer& records) {
  if (new_stacks_.failed()) throw std::bad_alloc();
  new_stacks_.move_to(records);
}

void CallPaths::release() {
  stop_growing();
  steps_.release();
  nodes_ = {};
  recursions_ = {};
}

}  // namespace heapbuddy
