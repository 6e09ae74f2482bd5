#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "libheapbuddy/format/record_writer.h"
#include "profiler/support/shared_map.h"
#include "profiler/symbols/name_table.h"

namespace heapbuddy {

// A whole call path, with its recursion folded. The log's stacks are these, cut to `depth`; the
// three roots have the same numbers in both.
using PathId = uint32_t;

// The tree of call paths. Folding keeps every method of the real stack on its path, and gives a
// recursion of any depth and variety few paths. It gives up order and exactness in steps:
//  1. Of a cycle of methods that is repeated at once, the inner round is kept. Any other call of a
//     method that is on the path is kept as it is: a repeat.
//  2. Once a method has had many repeats, as a visitor's has with one for each order of the node
//     types, its recursion becomes a set: the methods in a fixed order, then a marker frame.
//  3. Once a recursion has had many sets, the methods that are in many of them are listed in all,
//  as
//     possible calls.
// A framework method is folded only among framework frames, so the program's innermost own frame
// always stays, with its line.
//
// All but find() needs the owner's lock.
class CallPaths {
 public:
  CallPaths(NameTable& names, size_t max_steps);

  // Nothing if extend() has not yet answered this.
  std::optional<PathId> find(PathId caller, FrameId frame) const {
    const uint64_t found = steps_.find(pair_key(caller, frame));
    return found != 0 ? std::optional<PathId>(found - 1) : std::nullopt;
  }

  // The path on which `caller` calls `frame`; kOverflowStack if that is new and the tree is full.
  PathId extend(PathId caller, FrameId frame);

  // Its innermost `depth` frames, beneath kTruncatedStack if it has more. Possible calls do not
  // count.
  PathId cut_to_depth(PathId path, uint32_t depth);

  // Queues the definitions of the path and its callers, as far as they are new.
  StackId define_stack(PathId path);
  // For stacks that are no paths.
  StackId define_stack(StackId caller, FrameId frame);

  // Appends the definitions made since the last call. Throws std::bad_alloc.
  void move_definitions_to(ByteBuffer& records);

  bool is_full() const { return steps_.size() >= max_steps_; }
  void stop_growing() { max_steps_ = 0; }

  // Frees the tree. Only find() may be called afterwards.
  void release();
  size_t memory_bytes() const { return steps_.memory_bytes() + nodes_.size_bytes(); }

 private:
  enum class Role : uint8_t { kFirstCall, kRepeat, kUnordered, kPossible };

  struct Node {
    PathId caller;
    FrameId frame : 22;
    Role role : 2;
    MethodId method;
    StackId stack;  // its id in the log, or 0 until a context needs it

    bool is_in_set() const { return role >= Role::kUnordered; }
  };

  struct Recursion {
    uint32_t recent_sets = 0;
    std::map<MethodId, uint32_t> appearances;  // in those
    std::set<MethodId> common;
  };

  PathId fold(PathId caller, FrameId frame);
  std::optional<PathId> drop_repeated_cycle(PathId caller, FrameId frame);
  PathId fold_into_set(PathId caller, FrameId frame);
  void count_set(Recursion& recursion, const std::set<MethodId>& members);
  bool can_fold(FrameId frame, PathId node) const;
  PathId append(PathId caller, FrameId frame, Role role);
  bool has_spent_repeats(MethodId method) const;

  NameTable& names_;
  size_t max_steps_;
  SharedMap steps_;
  MappedVector<Node> nodes_;
  std::vector<uint32_t> repeats_;                     // by method
  std::unordered_map<PathId, Recursion> recursions_;  // by the path that leads into it
  size_t set_count_ = 0;
  StackId stack_count_ = kFirstStack;
  EntryBatch<StackDefinition> new_stacks_;
};

}  // namespace heapbuddy
