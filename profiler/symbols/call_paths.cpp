#include "profiler/symbols/call_paths.h"

#include <new>
#include <set>

namespace heapbuddy {
namespace {

// Enough for nested queries and pipelines, which repeat a method on a few paths.
constexpr uint32_t kMostRepeats = 128;

}  // namespace

CallPaths::CallPaths(NameTable& names, size_t most_steps) : names_(names), most_steps_(most_steps) {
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
  const MethodId method = names_.method_of(frame);
  bool has_only_repeats = true;
  PathId earlier_call = caller;
  for (; earlier_call >= kFirstStack && nodes_[earlier_call].method != method;
       earlier_call = nodes_[earlier_call].caller) {
    has_only_repeats &= nodes_[earlier_call].role == Role::kRepeat;
  }
  if (earlier_call < kFirstStack) return append(caller, frame, Role::kFirstCall);
  if (has_only_repeats) return extend(nodes_[earlier_call].caller, frame);
  if (has_spent_repeats(method) || nodes_[earlier_call].role == Role::kUnordered) {
    return fold_into_set(caller, frame);
  }
  if (method >= repeats_.size()) repeats_.resize(method + 1);
  ++repeats_[method];
  return append(caller, frame, Role::kRepeat);
}

PathId CallPaths::fold_into_set(PathId caller, FrameId frame) {
  const MethodId method = names_.method_of(frame);
  const MethodId marker = names_.method_named(kRecursionMarker, "");
  PathId outer = caller;
  for (PathId path = caller; path >= kFirstStack; path = nodes_[path].caller) {
    if (nodes_[path].method == method) outer = nodes_[path].caller;
  }
  // Adjacent recursion joins the set, or each way into it would get a set of its own.
  while (outer >= kFirstStack &&
         (nodes_[outer].role != Role::kFirstCall || has_spent_repeats(nodes_[outer].method))) {
    outer = nodes_[outer].caller;
  }
  std::set<MethodId> members;
  for (PathId path = caller; path != outer; path = nodes_[path].caller) {
    members.insert(nodes_[path].method);
  }
  for (PathId path = outer; path >= kFirstStack; path = nodes_[path].caller) {
    members.erase(nodes_[path].method);
  }
  members.erase(method);
  members.erase(marker);

  PathId path = outer;
  for (const MethodId member : members) {
    path = append(path, names_.frame_at(member, "", 0), Role::kUnordered);
  }
  if (path != outer) path = append(path, names_.frame_at(marker, "", 0), Role::kUnordered);
  return extend(path, frame);
}

// A first call is filed as the step that leads to it. Other nodes are filed apart from the steps,
// since the same step may fold to something else.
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
  return method < repeats_.size() && repeats_[method] == kMostRepeats;
}

PathId CallPaths::cut_to_depth(PathId path, uint32_t depth) {
  std::vector<FrameId> innermost;
  PathId rest = path;
  for (; rest >= kFirstStack && innermost.size() < depth; rest = nodes_[rest].caller) {
    innermost.push_back(nodes_[rest].frame);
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
}

}  // namespace heapbuddy
