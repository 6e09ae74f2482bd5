#pragma once

#include <vector>

#include "libheapbuddy/log/writer.h"
#include "profiler/support/shared_map.h"
#include "profiler/symbols/name_table.h"

namespace heapbuddy {

// A whole call path, with its recursion folded. The log's stacks are these, cut to `depth`; the
// three roots have the same numbers in both.
using PathId = uint32_t;

// The tree of call paths. Folding keeps every method of the real stack on its path, and a recursion
// of any depth has only finitely many paths:
//  - A call that closes a cycle whose methods are all on the path further out replaces that cycle.
//  - Any other call of a method that is on the path is kept as it is: a repeat.
//  - Once a method has too many repeats, as a visitor's has with one for each order of the node
//    types, its cycles become a set: their methods in a fixed order, then a marker frame.
//
// All but find() needs the owner's lock.
class CallPaths {
 public:
  CallPaths(NameTable& names, size_t most_steps);

  // Nothing if extend() has not yet answered this.
  std::optional<PathId> find(PathId caller, FrameId frame) const {
    const uint64_t found = steps_.find(pair_key(caller, frame));
    return found != 0 ? std::optional<PathId>(found - 1) : std::nullopt;
  }

  // The path on which `caller` calls `frame`; kOverflowStack if that is new and the tree is full.
  PathId extend(PathId caller, FrameId frame);

  // Its innermost `depth` frames, beneath kTruncatedStack if it has more.
  PathId cut_to_depth(PathId path, uint32_t depth);

  // Queues the definitions of the path and its callers, as far as they are new.
  StackId define_stack(PathId path);
  // For stacks that are no paths.
  StackId define_stack(StackId caller, FrameId frame);

  // Appends the definitions made since the last call. Throws std::bad_alloc.
  void move_definitions_to(ByteBuffer& records);

  bool is_full() const { return steps_.size() >= most_steps_; }
  void stop_growing() { most_steps_ = 0; }

  // Frees the tree. Only find() may be called afterwards.
  void release();
  size_t memory_bytes() const { return steps_.memory_bytes() + nodes_.size_bytes(); }

 private:
  enum class Role : uint8_t { kFirstCall, kRepeat, kUnordered };

  struct Node {
    PathId caller;
    FrameId frame : 22;
    Role role : 2;
    MethodId method;
    StackId stack;  // its id in the log, or 0 until a context needs it
  };

  PathId fold(PathId caller, FrameId frame);
  PathId fold_into_set(PathId caller, FrameId frame);
  PathId append(PathId caller, FrameId frame, Role role);
  bool has_spent_repeats(MethodId method) const;

  NameTable& names_;
  size_t most_steps_;
  SharedMap steps_;
  MappedVector<Node> nodes_;
  std::vector<uint32_t> repeats_;  // by method
  StackId stack_count_ = kFirstStack;
  EntryBatch<StackDefinition> new_stacks_;
};

}  // namespace heapbuddy
