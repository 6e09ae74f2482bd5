#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "libheapbuddy/log/records.h"
#include "libheapbuddy/log/writer.h"
#include "profiler/support/shared_map.h"

namespace heapbuddy {

// A whole call path, with its recursion folded. The log's stacks are these, cut to `depth`; the
// three roots have the same numbers in both.
using PathId = uint32_t;

// What the catalog answers once it is full. A path through such a frame is the overflow path.
constexpr FrameId kUnlistedFrame = (1 << 22) - 1;
constexpr MethodId kUnlistedMethod = UINT32_MAX >> 2;

// Gives dense ids to types, methods, frames, paths and contexts, and queues their definitions for
// the log. What is already known is found without a lock. The lock is for the program's threads
// and the writer: a pause never takes it, and nothing calls into Mono while holding it.
class Catalog {
 public:
  Catalog(uint32_t depth, uint32_t max_contexts);

  // Things with the same name are the same, so reloading code does not grow the catalog.
  TypeId type_named(const std::string& name);
  MethodId method_named(const std::string& name, const std::string& assembly);
  FrameId frame_at(MethodId method, const std::string& file, uint32_t line);

  // The path on which `caller` calls `frame`. If the frame's method is on that path already, the
  // cycle is cut out: recursion of any depth and shape leaves each method once.
  PathId extend(PathId caller, FrameId frame) {
    const uint64_t found = steps_.find(pair_key(caller, frame));
    return found != 0 ? static_cast<PathId>(found - 1) : add_step(caller, frame);
  }

  ContextId context_of(PathId path, TypeId type) {
    const uint64_t found = contexts_by_path_.find(pair_key(path, type));
    return found != 0 ? static_cast<ContextId>(found - 1) : add_context(path, type);
  }

  // Whether `inner` is `whole` without some of its outermost frames.
  bool is_inner_part(PathId inner, PathId whole);

  // Safe in a pause.
  TypeId type_of(ContextId context) const { return context_types_[context]; }
  size_t memory_bytes() const;

  // Appends the definitions made since the last call, and puts their totals in the header.
  void move_definitions_to(ByteBuffer& records, Header& header);

  // Appends every definition made so far, for a heap dump.
  void copy_definitions_to(ByteBuffer& records);

 private:
  struct Path {
    PathId caller;
    FrameId frame;
    MethodId method;
    uint32_t depth;
    StackId stack;         // its id in the log, or 0 until a context needs it
    uint64_t method_bits;  // a one-word Bloom filter of the methods on it
  };

  static uint64_t pair_key(uint32_t first, uint32_t second) {
    return (uint64_t{first} + 1) << 32 | second;
  }

  bool is_full() const { return full_.load(std::memory_order_relaxed); }
  bool has_room_for_name(size_t bytes, size_t count, size_t most);
  PathId add_step(PathId caller, FrameId frame);
  ContextId add_context(PathId path, TypeId type);

  // These need the lock.
  PathId step(PathId caller, FrameId frame);
  void frame_new_definitions();
  PathId cut_to_depth(PathId path);
  StackId define_stack(PathId path);
  ContextId define_context(PathId cut_path, TypeId type);

  const uint32_t depth_;
  const uint32_t max_contexts_;
  SharedMap steps_;
  SharedMap contexts_by_path_;
  std::unique_ptr<TypeId[]> context_types_;  // never moves, and is resident only where used
  std::atomic<bool> full_{false};

  alignas(64) std::mutex lock_;
  std::unordered_map<std::string, TypeId> types_;
  std::unordered_map<std::string, MethodId> methods_;
  std::unordered_map<std::string, FileId> files_;
  std::unordered_map<std::string, FrameId> frames_;
  std::vector<MethodId> frame_methods_;
  MappedVector<Path> paths_;
  StackId stack_count_ = kFirstStack;
  ContextId context_count_ = 0;
  size_t name_bytes_ = 0;
  std::atomic<size_t> table_bytes_{0};

  EntryBatch<TypeDefinition> new_types_;
  EntryBatch<MethodDefinition> new_methods_;
  EntryBatch<FileDefinition> new_files_;
  EntryBatch<FrameDefinition> new_frames_;
  EntryBatch<StackDefinition> new_stacks_;
  EntryBatch<ContextDefinition> new_contexts_;
  ByteBuffer definitions_;  // as records
  size_t logged_definition_bytes_ = 0;
};

}  // namespace heapbuddy
